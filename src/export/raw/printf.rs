//! A run on stdio, as `printf` commands piped into the server.

use super::launch::server_command;
use super::shell::print;
use crate::export::encoder::Encoder;
use crate::export::traced::TracedScript;
use mcp_lockstep_core::script::Frame;
use mcp_lockstep_model::Event;

pub fn commands(traced: &TracedScript, encoder: &Encoder) -> Vec<String> {
    let mut input = Input::default();
    // The first answer also waits for the server to start.
    let mut seconds = 2;
    let mut has_waited = false;
    for event in &traced.trace.events {
        match event {
            Event::Sent { step, message, .. } => {
                if std::mem::take(&mut has_waited) {
                    input.sleep(std::mem::replace(&mut seconds, 1));
                }
                let whole = Frame::default();
                let frame = step.map_or(&whole, |index| &traced.script.steps[index].frame);
                let (early, rest) = encoder.line(message.bytes(), frame, &[]);
                for part in early {
                    input.command(print(&[part], ""));
                    input.command("sleep 0.1".to_owned());
                }
                input.lines.push(rest);
            }
            Event::Received { .. } | Event::Deadline { .. } => has_waited = true,
            Event::InputClosed if !has_waited => seconds = 0,
            _ => {}
        }
    }
    // Many servers exit when their input ends, without answering what is left.
    if seconds > 0 {
        input.sleep(2);
    }
    input.flush();
    let server = server_command(&traced.server).unwrap_or_default();
    let inner = input.commands.iter().map(|command| format!("  {command}"));
    ["{".to_owned()].into_iter().chain(inner).chain([format!("}} | {server}")]).collect()
}

#[derive(Default)]
struct Input {
    commands: Vec<String>,
    /// Lines that went out without a wait between them, and so share one `printf`.
    lines: Vec<String>,
}

impl Input {
    fn command(&mut self, command: String) {
        self.flush();
        self.commands.push(command);
    }

    fn sleep(&mut self, seconds: u32) {
        self.command(format!("sleep {seconds}"));
    }

    fn flush(&mut self) {
        if !self.lines.is_empty() {
            self.commands.push(print(&std::mem::take(&mut self.lines), r"\n"));
        }
    }
}
