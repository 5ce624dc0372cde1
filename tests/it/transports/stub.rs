//! An HTTP server on loopback that does whatever a test says, and remembers what it was asked.

use serde_json::{Value, json};
use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Instant;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;
use tokio_rustls::rustls::{ServerConfig, ServerConnection, StreamOwned};

#[derive(Clone, Debug)]
pub struct Asked {
    /// Counts the requests to this stub from 0.
    pub number: usize,
    pub connection: usize,
    pub at: Instant,
    pub method: String,
    pub path: String,
    pub headers: HashMap<String, String>,
    pub body: Value,
}

/// An error closes the connection.
pub trait Behaviour: Fn(&Asked, &mut dyn Write) -> io::Result<()> + Send + Sync + 'static {}
impl<F: Fn(&Asked, &mut dyn Write) -> io::Result<()> + Send + Sync + 'static> Behaviour for F {}

pub struct Stub {
    pub url: String,
    port: u16,
    log: Arc<Log>,
}

#[derive(Default)]
struct Log {
    asked: Mutex<Vec<Asked>>,
    is_closed: AtomicBool,
}

impl Stub {
    pub fn start(behaviour: impl Behaviour) -> Self {
        Self::listen(None, behaviour)
    }

    /// Also gives its self-signed certificate for `name`, in PEM.
    #[allow(deprecated, reason = "ring is the provider that the product is built with")]
    pub fn start_tls(name: &str, behaviour: impl Behaviour) -> (Self, String) {
        let signed = rcgen::generate_simple_self_signed([name.to_owned()]).unwrap();
        let key = PrivateKeyDer::Pkcs8(signed.signing_key.serialize_der().into());
        let config = ServerConfig::builder().with_no_client_auth();
        let config = config.with_single_cert(vec![signed.cert.der().clone()], key);
        let stub = Self::listen(Some(config.unwrap().into()), behaviour);
        (stub, signed.cert.pem())
    }

    pub fn listen(tls: Option<Arc<ServerConfig>>, behaviour: impl Behaviour) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let (log, behaviour) = (Arc::<Log>::default(), Arc::new(behaviour));
        let stub = Self { url: format!("{scheme}://127.0.0.1:{port}/mcp"), port, log: log.clone() };
        thread::spawn(move || {
            let streams = listener.incoming().flatten();
            let streams = streams.take_while(|_| !log.is_closed.load(Ordering::SeqCst));
            for (connection, stream) in streams.enumerate() {
                let (log, behaviour, tls) = (log.clone(), behaviour.clone(), tls.clone());
                thread::spawn(move || match tls {
                    Some(config) => {
                        let secure =
                            StreamOwned::new(ServerConnection::new(config).unwrap(), stream);
                        converse(secure, connection, &log, &*behaviour)
                    }
                    None => converse(stream, connection, &log, &*behaviour),
                });
            }
        });
        stub
    }

    pub fn asked(&self) -> Vec<Asked> {
        self.log.asked.lock().unwrap().clone()
    }

    /// The sessions that [`serve`] issued and that no DELETE named.
    pub fn open_sessions(&self) -> Vec<String> {
        let asked = self.asked();
        let deletes = asked.iter().filter(|asked| asked.method == "DELETE");
        let deleted: Vec<_> = deletes.filter_map(|asked| asked.header("mcp-session-id")).collect();
        let issued = asked.iter().filter_map(Asked::new_session);
        issued.filter(|id| !deleted.contains(&id.as_str())).collect()
    }
}

impl Drop for Stub {
    fn drop(&mut self) {
        self.log.is_closed.store(true, Ordering::SeqCst);
        // Wakes the listener, so that it sees that.
        let _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}

impl Asked {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    pub fn is(&self, method: &str) -> bool {
        self.body["method"] == method && !self.body["id"].is_null()
    }

    fn new_session(&self) -> Option<String> {
        self.is("initialize").then(|| format!("session-{}", self.number))
    }
}

fn converse(
    stream: impl Read + Write,
    connection: usize,
    log: &Log,
    behaviour: &impl Behaviour,
) -> Option<()> {
    let mut stream = BufReader::new(stream);
    loop {
        let mut asked = read_request(&mut stream, connection)?;
        let mut all = log.asked.lock().unwrap();
        asked.number = all.len();
        all.push(asked.clone());
        drop(all);
        behaviour(&asked, stream.get_mut()).ok()?;
        stream.get_mut().flush().ok()?;
    }
}

fn read_request(stream: &mut impl BufRead, connection: usize) -> Option<Asked> {
    let mut head = stream.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let first = head.next()?;
    let mut words = first.split(' ').map(str::to_owned);
    let header = |line: String| {
        line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.into()))
    };
    let headers: HashMap<String, String> = head.filter_map(header).collect();
    let size = headers.get("content-length").map_or(Ok(0), |size| size.parse()).ok()?;
    let mut body = vec![0; size];
    stream.read_exact(&mut body).ok()?;
    Some(Asked {
        number: 0,
        connection,
        at: Instant::now(),
        method: words.next()?,
        path: words.next()?,
        headers,
        body: serde_json::from_slice(&body).unwrap_or_default(),
    })
}

/// `headers` are whole lines.
pub fn respond(out: &mut dyn Write, status: u16, headers: &str, body: &str) -> io::Result<()> {
    let length = body.len();
    let text = format!("HTTP/1.1 {status} \r\n{headers}content-length: {length}\r\n\r\n{body}");
    out.write_all(text.as_bytes())
}

/// Answers with `member`, which is `"result": ...` or `"error": ...`.
pub fn reply(asked: &Asked, out: &mut dyn Write, member: &str) -> io::Result<()> {
    let session = asked.new_session().map(|id| format!("mcp-session-id: {id}\r\n"));
    let headers = format!("content-type: application/json\r\n{}", session.unwrap_or_default());
    let body = format!(r#"{{"jsonrpc":"2.0","id":{},{member}}}"#, asked.body["id"]);
    respond(out, 200, &headers, &body)
}

/// Begins a body of this type that lasts as long as the connection.
pub fn begin(out: &mut dyn Write, content_type: &str) -> io::Result<()> {
    write!(out, "HTTP/1.1 200 \r\ncontent-type: {content_type}\r\nconnection: close\r\n\r\n")
}

pub fn hang_up() -> io::Result<()> {
    Err(io::ErrorKind::ConnectionAborted.into())
}

/// A bare server of 2025-11-25, with sessions and an empty list of tools.
pub fn serve(asked: &Asked, out: &mut dyn Write) -> io::Result<()> {
    let result = match (asked.method.as_str(), asked.body["method"].as_str()) {
        ("DELETE", _) => return respond(out, 200, "", ""),
        ("POST", None) => return respond(out, 400, "", ""),
        ("POST", _) if asked.body["id"].is_null() => return respond(out, 202, "", ""),
        ("POST", Some("initialize")) => json!({
            "protocolVersion": "2025-11-25",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "stub", "version": "1"},
        }),
        ("POST", Some("ping")) => json!({}),
        ("POST", Some("tools/list")) => json!({"tools": []}),
        ("POST", _) => return reply(asked, out, r#""error":{"code":-32601,"message":"no"}"#),
        _ => return respond(out, 405, "", ""),
    };
    reply(asked, out, &format!(r#""result":{result}"#))
}

/// [`serve`], except for requests with this JSON-RPC method.
pub fn except(method: &'static str, behaviour: impl Behaviour) -> impl Behaviour {
    move |asked: &Asked, out: &mut dyn Write| {
        if asked.is(method) { behaviour(asked, out) } else { serve(asked, out) }
    }
}
