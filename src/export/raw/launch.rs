//! The shell command that starts the server.

use super::shell::word;
use crate::export::server::{Server, shell_line};
use crate::export::text::{encode, mark};
use mcp_lockstep_engine::target::FIXTURE_HOLE;

pub const PORT_HOLE: &str = "{port}";

/// None for a server that is already running.
pub fn server_command(server: &Server) -> Option<String> {
    let command = server.command.as_ref()?;
    if !server.is_command_withheld {
        let holes =
            [(FIXTURE_HOLE.to_owned(), mark("$FIXTURE")), (PORT_HOLE.to_owned(), mark("$port"))];
        let line = shell_line(command, |text| word(&encode(text.as_bytes(), &holes)));
        return Some(if command.cwd.is_some() { format!("({line})") } else { line });
    }
    let fills = [
        server.fixture.as_ref().map(|_| r#" -e "s|{fixture}|$FIXTURE|g""#),
        server.url.as_ref().map(|_| r#" -e "s|{port}|$port|g""#),
    ];
    Some(match fills.into_iter().flatten().collect::<String>().as_str() {
        "" => r#"sh -c "$MCP_COMMAND""#.to_owned(),
        fills => format!(r#"sh -c "$(printf %s "$MCP_COMMAND" | sed{fills})""#),
    })
}
