//! A minimal client of a specimen in this process.

use mcp_lockstep_specimen::{Config, serve};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, duplex};

/// A tool's name and its arguments, which are left out if they are null.
pub type ToolCall = (&'static str, Value);

pub struct Client {
    stream: BufReader<DuplexStream>,
    /// How many messages have been sent.
    pub steps: usize,
}

impl Client {
    pub async fn with_styles(styles: &[&str]) -> Self {
        Self::connect(&Config::new(&[], styles).unwrap()).await
    }

    pub async fn connect(config: &Config) -> Self {
        let (ours, theirs) = duplex(1 << 16);
        tokio::spawn(serve(config.clone(), theirs));
        let mut client = Self { stream: BufReader::new(ours), steps: 0 };
        let info = json!({"name": "test", "version": "1"});
        let params =
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": info});
        client.request("initialize", params).await;
        client.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await;
        client
    }

    pub async fn request(&mut self, method: &str, params: Value) -> Value {
        self.send_request(method, params).await;
        self.receive().await["result"].take()
    }

    pub async fn call(&mut self, call: ToolCall) -> Value {
        self.at_once(&[call]).await.remove(0)
    }

    /// Sends every call before it reads a reply. A result is null if the server has died.
    pub async fn at_once(&mut self, calls: &[ToolCall]) -> Vec<Value> {
        for (name, arguments) in calls {
            let params = match arguments {
                Value::Null => json!({"name": name}),
                _ => json!({"name": name, "arguments": arguments}),
            };
            self.send_request("tools/call", params).await;
        }
        let mut replies = Vec::new();
        for _ in calls {
            replies.push(self.receive().await);
        }
        replies.sort_by_key(|reply| reply["id"].as_u64());
        replies.iter().map(|reply| reply["result"].clone()).collect()
    }

    async fn send_request(&mut self, method: &str, params: Value) {
        let id = self.steps;
        self.send(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})).await;
    }

    async fn send(&mut self, message: Value) {
        self.steps += 1;
        self.stream.write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }

    async fn receive(&mut self) -> Value {
        let mut line = String::new();
        match self.stream.read_line(&mut line).await.unwrap() {
            0 => Value::Null,
            _ => serde_json::from_str(&line).unwrap(),
        }
    }
}

pub fn text(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap()
}

/// The JSON inside the result's text.
pub fn data(result: &Value) -> Value {
    serde_json::from_str(text(result)).unwrap()
}

pub fn failed(result: &Value) -> bool {
    result["isError"] == true
}

pub fn notebook() -> ToolCall {
    ("create_notebook", json!({"name": "work"}))
}

pub fn note(text: &str) -> ToolCall {
    ("create_note", json!({"notebook": "work", "title": "plan", "text": text}))
}

pub fn on_first_note(tool: &'static str) -> ToolCall {
    (tool, json!({"note_id": "note-1"}))
}

pub fn add_stock() -> ToolCall {
    ("add_stock", json!({"item": "pens", "quantity": 1}))
}

pub fn bare(tool: &'static str) -> ToolCall {
    (tool, json!({}))
}
