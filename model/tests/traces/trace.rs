use mcp_lockstep_model::names::{META_CAPABILITIES, META_SERVER_INFO, META_VERSION};
use mcp_lockstep_model::{
    Ending, Event, Facts, Headers, HttpRequest, Judgement, Message, Offer, SseFields, Violation,
    judge,
};
use mcp_lockstep_spec::{Revision, Transport};
use serde_json::{Value, json};
use std::sync::Arc;

pub const LATEST: &str = "2025-11-25";
pub const MODERN: &str = "2026-07-28";
pub const NONE: [&str; 0] = [];

/// A trace of a server that serves every revision, and lists tools in each.
#[derive(Clone)]
pub struct Trace {
    transport: Transport,
    pub facts: Facts,
    events: Vec<Event>,
    exchanges: usize,
}

pub fn request(id: impl Into<Value>, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "method": method, "params": params})
}

pub fn notification(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": method, "params": params})
}

pub fn result(id: impl Into<Value>, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "result": result})
}

pub fn error(id: impl Into<Value>, code: i64) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "error": {"code": code, "message": "no"}})
}

pub fn initialize(id: i64, version: &str) -> Value {
    let client = json!({"name": "c", "version": "1"});
    request(
        id,
        "initialize",
        json!({"protocolVersion": version, "capabilities": {}, "clientInfo": client}),
    )
}

pub fn agreed(id: i64, version: &str) -> Value {
    let server = json!({"name": "s", "version": "1"});
    result(
        id,
        json!({"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": server}),
    )
}

pub fn initialized() -> Value {
    notification("notifications/initialized", json!({}))
}

pub fn ping(id: impl Into<Value>) -> Value {
    request(id, "ping", json!({}))
}

pub fn pong(id: impl Into<Value>) -> Value {
    result(id, json!({}))
}

pub fn list(id: i64) -> Value {
    request(id, "tools/list", json!({}))
}

pub fn listed(id: i64) -> Value {
    result(id, json!({"tools": []}))
}

pub fn slow_call(id: i64) -> Value {
    request(id, "tools/call", json!({"name": "sleep", "arguments": {"seconds": 60}}))
}

pub fn unasked_response() -> Value {
    result("never-issued", json!({}))
}

pub fn modern_list(id: i64, version: &str) -> Value {
    request(id, "tools/list", json!({"_meta": {META_VERSION: version, META_CAPABILITIES: {}}}))
}

pub fn modern_listed(id: i64) -> Value {
    let meta = json!({META_SERVER_INFO: {"name": "s", "version": "1"}});
    result(
        id,
        json!({"tools": [], "resultType": "complete", "ttlMs": 0, "cacheScope": "public", "_meta": meta}),
    )
}

/// A 2026-07-28 request.
pub fn modern(id: i64, method: &str, mut params: Value) -> Value {
    params["_meta"] = json!({META_VERSION: MODERN, META_CAPABILITIES: {}});
    request(id, method, params)
}

/// A 2026-07-28 result with these members, and all that such a result must have.
pub fn modern_result(id: i64, members: Value) -> Value {
    let mut reply = modern_listed(id);
    let all = reply["result"].as_object_mut().unwrap();
    all.remove("tools");
    all.extend(members.as_object().unwrap().clone());
    reply
}

fn headers(pairs: &[(&str, &str)]) -> Headers {
    Headers(pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect())
}

fn all_capabilities() -> Value {
    json!({"tools": {}, "prompts": {}, "resources": {}})
}

impl Trace {
    pub fn on(transport: Transport) -> Self {
        let offer = Offer {
            capabilities: json!({"tools": {}}),
            listed: ["tools/list".to_owned()].into(),
            ..Offer::default()
        };
        let offers = Revision::ALL.into_iter().map(|revision| (revision, offer.clone())).collect();
        let facts = Facts { offers, sessions: transport == Transport::Http, ..Facts::default() };
        Self { transport, facts, events: Vec::new(), exchanges: 0 }
    }

    pub fn stdio() -> Self {
        Self::on(Transport::Stdio)
    }

    pub fn opened(version: &str) -> Self {
        Self::stdio().send(initialize(0, version)).get(agreed(0, version)).send(initialized())
    }

    /// The server has prompts and resources too, and has listed none of either.
    pub fn offering_all(mut self) -> Self {
        for offer in self.facts.offers.values_mut() {
            offer.capabilities = all_capabilities();
            offer.listed.extend(["prompts/list".to_owned(), "resources/list".to_owned()]);
        }
        self
    }

    pub fn opened_with_all() -> Self {
        let mut answer = agreed(0, LATEST);
        answer["result"]["capabilities"] = all_capabilities();
        Self::stdio().offering_all().send(initialize(0, LATEST)).get(answer).send(initialized())
    }

    pub fn excuses(self) -> Vec<&'static str> {
        self.judgement().excuses.keys().map(|excuse| excuse.key).collect()
    }

    pub fn then(mut self, event: Event) -> Self {
        self.events.push(event);
        self
    }

    fn sent(mut self, bytes: &[u8], http: Option<Box<HttpRequest>>) -> Self {
        let exchange = self.exchanges;
        self.exchanges += 1;
        self.then(Event::Sent {
            exchange,
            step: Some(exchange),
            message: Arc::new(Message::parse(bytes.to_vec())),
            http,
        })
    }

    pub fn send_raw(self, bytes: &[u8]) -> Self {
        self.sent(bytes, None)
    }

    pub fn send(self, message: Value) -> Self {
        self.send_raw(message.to_string().as_bytes())
    }

    pub fn get_raw(self, bytes: &[u8]) -> Self {
        self.then(Event::Received {
            exchange: None,
            message: Arc::new(Message::parse(bytes.to_vec())),
            sse: None,
        })
    }

    pub fn get(self, message: Value) -> Self {
        self.get_raw(message.to_string().as_bytes())
    }

    pub fn http(self, method: &str, extra: &[(&str, &str)], body: Option<Value>) -> Self {
        let usual = [
            ("accept", "application/json, text/event-stream"),
            ("content-type", "application/json"),
        ];
        let request = HttpRequest {
            method: method.into(),
            headers: headers(&[&usual, extra].concat()),
            ..HttpRequest::default()
        };
        self.sent(
            body.map(|body| body.to_string()).unwrap_or_default().as_bytes(),
            Some(Box::new(request)),
        )
    }

    /// The whole response to the last request.
    pub fn respond(self, status: u16, extra: &[(&str, &str)], body: &str) -> Self {
        let exchange = self.exchanges - 1;
        let media_type = if body.starts_with('{') { "application/json" } else { "text/plain" };
        let headers = headers(&[&[("content-type", media_type)], extra].concat());
        let mut trace = self.then(Event::Head { exchange, status, headers });
        if !body.is_empty() {
            trace = trace.then(Event::Received {
                exchange: Some(exchange),
                message: Arc::new(Message::parse(body.into())),
                sse: None,
            });
        }
        trace.then(Event::StreamEnd { exchange, ending: Ending::Finished })
    }

    /// An event stream in answer to the last request, left open. If it has events, they have ids
    /// and follow a priming event.
    pub fn stream(self, messages: &[Value]) -> Self {
        let exchange = self.exchanges - 1;
        let head = Event::Head {
            exchange,
            status: 200,
            headers: headers(&[("content-type", "text/event-stream"), ("x-accel-buffering", "no")]),
        };
        let events = messages.iter().enumerate().map(|(at, message)| Event::Received {
            exchange: Some(exchange),
            message: Arc::new(Message::from_json(message.clone())),
            sse: Some(SseFields { id: Some(format!("{exchange}.{at}")), ..SseFields::default() }),
        });
        let opened = self.then(head);
        events.fold(if messages.is_empty() { opened } else { opened.prime() }, Self::then)
    }

    /// An event with an id and no data, on the stream of the last request.
    pub fn prime(self) -> Self {
        let exchange = self.exchanges - 1;
        let sse =
            Some(SseFields { id: Some(format!("{exchange}.primed")), ..SseFields::default() });
        self.then(Event::Received { exchange: Some(exchange), message: Arc::default(), sse })
    }

    pub fn end_stream(self) -> Self {
        let exchange = self.exchanges - 1;
        self.then(Event::StreamEnd { exchange, ending: Ending::Finished })
    }

    pub fn break_off(self) -> Self {
        let exchange = self.exchanges - 1;
        self.then(Event::StreamEnd { exchange, ending: Ending::Broken("reset".into()) })
    }

    pub fn deadline(self) -> Self {
        let exchange = self.exchanges - 1;
        self.then(Event::Deadline { exchange })
    }

    pub fn exit(self, status: &str) -> Self {
        self.then(Event::Exit { status: status.into(), stderr: String::new() })
    }

    pub fn judgement(self) -> Judgement {
        judge(self.transport, Arc::new(self.facts), &self.events)
    }

    pub fn violations(self) -> Vec<Violation> {
        self.judgement().violations
    }

    pub fn broken(self) -> Vec<&'static str> {
        self.violations().iter().map(|violation| violation.rule.id).collect()
    }
}
