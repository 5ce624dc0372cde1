//! The leanest clients: one `echo` call at a time, with the reply read but not parsed.

use crate::Measured;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

const ECHOED: &str = "a text to echo";

/// `initialize`, then `notifications/initialized`.
pub fn handshake() -> [Value; 2] {
    let client = json!({"name": "bench", "version": "1"});
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    [
        json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
    ]
}

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn calls_a_second(
    time: Duration,
    mut exchange: impl FnMut(&str) -> Measured<String>,
) -> Measured<f64> {
    let (started, mut calls) = (Instant::now(), 0_u32);
    while started.elapsed() < time {
        calls += 1;
        let call = format!(
            r#"{{"jsonrpc":"2.0","id":{calls},"method":"tools/call","params":{{"name":"echo","arguments":{{"text":"{ECHOED}"}}}}}}"#
        );
        let reply = exchange(&call)?;
        if !reply.contains(ECHOED) {
            return Err(format!("the call was not served: {reply}").into());
        }
    }
    Ok(f64::from(calls) / started.elapsed().as_secs_f64())
}

fn read_line(reader: &mut impl BufRead) -> Measured<String> {
    let mut line = String::new();
    match reader.read_line(&mut line)? {
        0 => Err("the server has gone".into()),
        _ => Ok(line),
    }
}

pub fn stdio(program: &str, time: Duration) -> Measured<f64> {
    let mut server =
        Server(Command::new(program).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?);
    let mut input = server.0.stdin.take().ok_or("no stdin")?;
    let mut output = BufReader::new(server.0.stdout.take().ok_or("no stdout")?);
    let [initialize, initialized] = handshake();
    writeln!(input, "{initialize}\n{initialized}")?;
    read_line(&mut output)?;
    calls_a_second(time, |call| {
        input.write_all(format!("{call}\n").as_bytes())?;
        read_line(&mut output)
    })
}

pub fn http(program: &str, time: Duration) -> Measured<f64> {
    let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
    let mut server = Server(Command::new(program).arg(port.to_string()).spawn()?);
    let socket = loop {
        match TcpStream::connect((Ipv4Addr::LOCALHOST, port)) {
            Ok(socket) => break socket,
            Err(cause) if server.0.try_wait()?.is_some() => return Err(cause.into()),
            Err(_) => std::thread::sleep(Duration::from_millis(5)),
        }
    };
    socket.set_nodelay(true)?;
    let mut connection = Connection { socket: BufReader::new(socket), session: String::new() };
    for message in handshake() {
        connection.post(&message.to_string())?;
    }
    calls_a_second(time, |call| connection.post(call))
}

struct Connection {
    socket: BufReader<TcpStream>,
    /// The session's header line, once there is one.
    session: String,
}

impl Connection {
    fn post(&mut self, message: &str) -> Measured<String> {
        let request = format!(
            "POST /mcp HTTP/1.1\r\nhost: 127.0.0.1\r\naccept: application/json, text/event-stream\r\n\
             content-type: application/json\r\nmcp-protocol-version: 2025-11-25\r\n{}content-length: {}\r\n\r\n{message}",
            self.session,
            message.len()
        );
        self.socket.get_mut().write_all(request.as_bytes())?;
        let mut body = String::new();
        match self.head()? {
            Some(length) => _ = (&mut self.socket).take(length).read_to_string(&mut body)?,
            None => while self.chunk(&mut body)? > 0 {},
        }
        Ok(body)
    }

    /// The body's length; none if it comes in chunks.
    fn head(&mut self) -> Measured<Option<u64>> {
        let mut length = None;
        loop {
            let line = read_line(&mut self.socket)?;
            match line.split_once(':') {
                Some(("content-length", value)) => length = Some(value.trim().parse()?),
                Some(("mcp-session-id", _)) => self.session = line,
                None if line == "\r\n" => return Ok(length),
                _ => {}
            }
        }
    }

    fn chunk(&mut self, body: &mut String) -> Measured<u64> {
        let length = u64::from_str_radix(read_line(&mut self.socket)?.trim(), 16)?;
        (&mut self.socket).take(length + 2).read_to_string(body)?;
        Ok(length)
    }
}
