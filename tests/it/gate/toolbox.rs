//! The specimen with a test's own tools, served in this process so that it can run on a paused clock.

use mcp_lockstep_engine::settings::{Settings, Target};
use mcp_lockstep_specimen as specimen;
use mcp_lockstep_specimen::Config;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

/// What the server does with a request.
pub enum Act {
    Result(Value),
    Error(i64),
    /// Does it later, and serves other requests meanwhile.
    After(Duration, Box<Act>),
    /// Reports progress every second, and never answers.
    Toil,
    Ignore,
    Panic(&'static str),
}

type Behaviour<T> = Arc<dyn Fn(&Value) -> T + Send + Sync>;

#[derive(Clone, Default)]
pub struct Toolbox {
    listings: Vec<Value>,
    tools: BTreeMap<String, Behaviour<Act>>,
    filter: Option<Behaviour<Option<Act>>>,
}

pub fn text(text: &str) -> Act {
    Act::Result(json!({"content": [{"type": "text", "text": text}]}))
}

pub fn failure(text: &str) -> Act {
    Act::Result(json!({"content": [{"type": "text", "text": text}], "isError": true}))
}

impl Toolbox {
    /// A read-only tool, all of whose `properties` are required. `run` gets its arguments.
    pub fn tool(
        mut self,
        name: &str,
        properties: Value,
        run: impl Fn(&Value) -> Act + Send + Sync + 'static,
    ) -> Self {
        let required: Vec<_> = properties.as_object().unwrap().keys().collect();
        self.listings.push(json!({
            "name": name,
            "annotations": {"readOnlyHint": true, "openWorldHint": false},
            "inputSchema": {"type": "object", "properties": properties, "required": required},
        }));
        self.tools.insert(name.to_owned(), Arc::new(run));
        self
    }

    /// Replaces the annotations of the latest tool.
    pub fn annotated(mut self, annotations: Value) -> Self {
        self.listings.last_mut().unwrap()["annotations"] = annotations;
        self
    }

    /// Gives the latest tool a description.
    pub fn described(mut self, description: &str) -> Self {
        self.listings.last_mut().unwrap()["description"] = description.into();
        self
    }

    /// Takes the annotations off the latest tool, so that it may do anything.
    pub fn writer(self) -> Self {
        self.annotated(json!({}))
    }

    /// Gives the latest tool a parameter that is not required.
    pub fn optional(mut self, name: &str, schema: Value) -> Self {
        self.listings.last_mut().unwrap()["inputSchema"]["properties"][name] = schema;
        self
    }

    /// Sees each request first, and may take it over.
    pub fn filter(
        mut self,
        filter: impl Fn(&Value) -> Option<Act> + Send + Sync + 'static,
    ) -> Self {
        self.filter = Some(Arc::new(filter));
        self
    }

    pub fn settings(self) -> Settings {
        Self::settings_for_each_connection(move || self.clone())
    }

    /// For tools with state, which every connection has to have for itself.
    pub fn settings_for_each_connection(
        make: impl Fn() -> Self + Send + Sync + 'static,
    ) -> Settings {
        let serve = move |stream| Arc::new(make()).serve(stream);
        let mut settings = Settings::new(Target::in_process(serve));
        settings.search.seed = Some(1);
        settings.search.shrink_time = Some(Duration::from_secs(600));
        settings
    }

    async fn serve(self: Arc<Self>, client: DuplexStream) {
        let specimen =
            Target::in_process(specimen::server(Config::new(&[], &["only-2025-06-18"]).unwrap()));
        let Target::InProcess(specimen) = specimen else { unreachable!() };
        let (near, far) = tokio::io::duplex(64 << 20);
        tokio::spawn(specimen(far));
        let ((requests, mut to_client), (replies, mut to_specimen)) =
            (tokio::io::split(client), tokio::io::split(near));
        let mut requests = BufReader::new(requests).split(b'\n');
        let mut replies = BufReader::new(replies).lines();
        let (out, mut ours) = unbounded_channel();
        let mut is_reading = true;
        loop {
            let line = tokio::select! {
                biased;
                Some(message) = ours.recv() => Value::to_string(&message),
                reply = replies.next_line() => match reply {
                    Ok(Some(reply)) => self.with_own_tools(reply),
                    _ => return,
                },
                request = requests.next_segment(), if is_reading => {
                    match request {
                        Ok(Some(line)) if self.take_over(&line, &out) => {}
                        Ok(Some(line)) => drop(to_specimen.write_all(&[&line[..], b"\n"].concat()).await),
                        _ => {
                            is_reading = false;
                            drop(to_specimen.shutdown().await);
                        }
                    }
                    continue;
                }
            };
            if to_client.write_all(format!("{line}\n").as_bytes()).await.is_err() {
                return;
            }
        }
    }

    fn take_over(&self, line: &[u8], out: &UnboundedSender<Value>) -> bool {
        let request: Value = serde_json::from_slice(line).unwrap_or_default();
        let (id, params) = (&request["id"], &request["params"]);
        if request["jsonrpc"] != "2.0" || !(id.is_i64() || id.is_string()) {
            return false;
        }
        let tool = params["name"].as_str().and_then(|name| self.tools.get(name));
        let tool = tool.filter(|_| request["method"] == "tools/call");
        let filtered = self.filter.as_ref().and_then(|filter| filter(&request));
        let act = filtered.or_else(|| tool.map(|run| run(&params["arguments"])));
        act.map(|act| perform(act, request, out.clone())).is_some()
    }

    fn with_own_tools(&self, reply: String) -> String {
        match serde_json::from_str::<Value>(&reply) {
            Ok(mut reply) if reply["result"]["tools"].is_array() => {
                reply["result"] = json!({"tools": self.listings});
                reply.to_string()
            }
            _ => reply,
        }
    }
}

fn perform(act: Act, request: Value, out: UnboundedSender<Value>) {
    let id = &request["id"];
    match act {
        Act::Result(result) => {
            drop(out.send(json!({"jsonrpc": "2.0", "id": id, "result": result})))
        }
        Act::Error(code) => {
            let error = json!({"code": code, "message": "no"});
            drop(out.send(json!({"jsonrpc": "2.0", "id": id, "error": error})));
        }
        Act::After(delay, act) => drop(tokio::spawn(async move {
            tokio::time::sleep(delay).await;
            perform(*act, request, out);
        })),
        Act::Toil => drop(tokio::spawn(async move {
            for progress in 1.. {
                let token = &request["params"]["_meta"]["progressToken"];
                let params = json!({"progressToken": token, "progress": progress});
                let note =
                    json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": params});
                if out.send(note).is_err() {
                    return;
                }
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        })),
        Act::Ignore => {}
        Act::Panic(message) => panic!("{message}"),
    }
}
