//! The faults that can be switched on. Each breaks one rule, and is named after it.

use mcp_lockstep_spec::Transport;

#[derive(Debug)]
pub struct Fault {
    /// The rule's id, or `RULE:variant`.
    pub name: &'static str,
    /// Where it shows.
    pub transports: &'static [Transport],
    /// The steps of the shortest script that shows it on the first of those transports, in the era
    /// in which the tour meets it. A handshake counts as two.
    pub steps: usize,
    pub effect: &'static str,
    /// The styles without which it cannot show.
    pub styles: &'static [&'static str],
}

impl Fault {
    pub fn rule(&self) -> &'static str {
        self.name.split_once(':').map_or(self.name, |(rule, _)| rule)
    }

    const fn with(self, styles: &'static [&'static str]) -> Self {
        Self { styles, ..self }
    }
}

const fn fault(
    name: &'static str,
    transports: &'static [Transport],
    steps: usize,
    effect: &'static str,
) -> Fault {
    Fault { name, transports, steps, effect, styles: &[] }
}

pub(super) const STDIO: &[Transport] = &[Transport::Stdio];
pub(super) const HTTP: &[Transport] = &[Transport::Http];
const SSE: &[Transport] = &[Transport::Sse];
pub(super) const WEB: &[Transport] = &[Transport::Http, Transport::Sse];
/// The transports that carry every revision.
pub(super) const CURRENT: &[Transport] = &[Transport::Stdio, Transport::Http];
pub(super) const ALL: &[Transport] = &[Transport::Stdio, Transport::Http, Transport::Sse];

pub const DEMO_FAULTS: &[&str] =
    &["lifecycle.version-negotiation", "server.crash", "jsonrpc.reply-id", "lifecycle.init-once"];

#[rustfmt::skip]
pub const FAULTS: &[Fault] = &[
    fault("lifecycle.init-once", ALL, 2, "accepts a second initialize"),
    fault("lifecycle.pre-handshake-refusal", STDIO, 1, "serves requests before the handshake"),
    fault("lifecycle.version-negotiation", ALL, 1, "echoes any unknown version"),
    fault("lifecycle.latest-version", CURRENT, 1, "counter-offers its oldest revision"),
    fault("lifecycle.early-ping", STDIO, 1, "refuses ping before the handshake"),
    fault("lifecycle.handshake-served", STDIO, 2, "refuses initialize after an early ping"),
    fault("lifecycle.state-kept", ALL, 4, "refuses lists once it has refused a second initialize"),
    fault("lifecycle.request-served", ALL, 4, "refuses lists after resources/unsubscribe"),
    fault("lifecycle.early-server-request", STDIO, 1, "asks for roots straight after initialize"),
    fault("ping.answered", ALL, 2, "lacks ping once it is initialized"),
    fault("ping.answered:not-empty", ALL, 2, "answers ping with a status"),
    fault("discover.implemented", CURRENT, 1, "lacks server/discover"),
    fault("discover.versions-work", CURRENT, 1, "advertises 2025-06-18 and does not serve it"),
    fault("version.unsupported-error", CURRENT, 1, "serves any version in _meta"),
    fault("version.unsupported-error:remembered", STDIO, 2, "checks the version only until one request is good"),
    fault("version.named-on-initialize", CURRENT, 1, "refuses initialize without naming a version").with(&["modern-only"]),
    fault("meta.required", CURRENT, 1, "does not ask for clientCapabilities"),
    fault("meta.required:remembered", STDIO, 2, "remembers clientCapabilities from an earlier request"),
    fault("meta.server-info", CURRENT, 1, "leaves serverInfo out of prompts/list"),
    fault("meta.key-format", CURRENT, 3, "puts a malformed key in the _meta of prompts/list"),
    fault("meta.key-format:listed", CURRENT, 3, "puts a malformed key in the _meta of a listed tool"),
    fault("modern.list-stable", STDIO, 3, "lists one more tool once a modern request has called one"),
    fault("modern.request-served", CURRENT, 1, "refuses a modern prompts/list"),
    fault("modern.no-server-requests", CURRENT, 2, "sends a request during a modern call of echo"),
    fault("result.type", CURRENT, 1, "leaves resultType out of prompts/list"),
    fault("result.type:older-era", STDIO, 3, "takes a notification after server/discover for the handshake era"),
    fault("cache.hints", CURRENT, 1, "gives no cache hints on resources/read"),
    fault("cache.scope-consistent", CURRENT, 1, "makes later pages of tools private"),
    fault("cache.discover-ttl", CURRENT, 1, "gives server/discover a ttlMs of 0"),
    fault("error.retired-code", CURRENT, 1, "refuses an unknown tool with -32002"),
    fault("error.reserved-code", CURRENT, 1, "refuses an unknown tool with -32050"),
    fault("error.application-code", CURRENT, 1, "refuses an unknown tool with -32500"),
    fault("mrtr.input-required", CURRENT, 1, "requires input without saying which"),
    fault("mrtr.unique-keys", CURRENT, 1, "writes one key of inputRequests twice"),
    fault("mrtr.capability", CURRENT, 1, "requires input that the client did not offer"),
    fault("subscriptions.acknowledged", CURRENT, 1, "never acknowledges a subscription"),
    fault("subscriptions.filter", CURRENT, 1, "tells every subscription that the tools changed"),
    fault("subscriptions.graceful-end", HTTP, 1, "closes a subscription's stream without a word"),
    fault("subscriptions.id", CURRENT, 1, "tags changes with an id of its own"),
    fault("logging.unrequested", CURRENT, 2, "logs for a request that set no level"),
    fault("logging.capability", ALL, 3, "logs without declaring it"),
    fault("logging.invalid-level", ALL, 3, "accepts any log level"),
    fault("logging.level-respected", ALL, 2, "logs below the level set"),
    fault("jsonrpc.reply", ALL, 3, "never answers completion/complete"),
    fault("jsonrpc.reply:id-zero", ALL, 1, "never answers the id 0"),
    fault("jsonrpc.reply:large", ALL, 2, "never answers a request over 64 KiB"),
    fault("jsonrpc.reply-id", ALL, 1, "turns an id of digits into a number"),
    fault("jsonrpc.reply-id:rounded", ALL, 1, "rounds ids above 2^53"),
    fault("jsonrpc.single-reply", ALL, 3, "answers prompts/get twice"),
    fault("jsonrpc.notification-silence", STDIO, 3, "answers an unknown notification"),
    fault("jsonrpc.envelope", ALL, 3, "leaves jsonrpc out of the reply to resources/list"),
    fault("jsonrpc.envelope:both", ALL, 3, "puts a null error beside the result of resources/list"),
    fault("jsonrpc.method-not-found", STDIO, 3, "refuses an unknown method with -32602"),
    fault("jsonrpc.batch", CURRENT, 3, "refuses batches in 2025-03-26"),
    fault("jsonrpc.request-id", ALL, 4, "gives all its requests one id"),
    fault("jsonrpc.invalid-params", ALL, 3, "refuses a malformed tools/call with -32603"),
    fault("jsonrpc.error-code", STDIO, 2, "refuses bad JSON with -32603"),
    fault("jsonrpc.invalid-request", ALL, 1, "does not look at the jsonrpc member"),
    fault("jsonrpc.batch-removed", CURRENT, 3, "serves batches in every legacy revision"),
    fault("stdio.only-messages", STDIO, 3, "prints a line of text when echo is called"),
    fault("stdio.only-messages:banner", STDIO, 1, "prints a banner"),
    fault("stdio.exit-on-eof", STDIO, 2, "keeps running after stdin closes"),
    fault("server.crash", ALL, 4, "dies when a request is cancelled after its reply"),
    fault("server.crash:astral", ALL, 3, "dies of a tool argument beyond the Basic Multilingual Plane"),
    fault("server.crash:huge-id", ALL, 1, "dies of an id of 2^53 or more"),
    fault("server.crash:nesting", ALL, 1, "dies of params over 64 levels deep"),
    fault("server.crash:flaky", STDIO, 3, "dies of prompts/get, in one process out of three"),
    fault("server.crash:three-steps", ALL, 5, "dies after logging/setLevel, resources/subscribe and prompts/get"),
    fault("server.crash:deep-adjacent", STDIO, 5, "dies of resources/read, prompts/get and tools/call in a row"),
    fault("server.crash:deep-refusal", ALL, 5, "dies of subscribing, reading a missing resource and unsubscribing"),
    fault("server.crash:deep-four", ALL, 6, "dies of four particular requests with no list among them"),
    fault("server.survives", ALL, 1, "dies of invalid UTF-8"),
    fault("server.survives:cancel-unknown", ALL, 3, "dies when an id that it never saw is cancelled"),
    fault("server.survives:bad-json", ALL, 1, "dies of invalid JSON"),
    fault("server.survives:early-request", STDIO, 1, "dies of a request before the handshake"),
    fault("server.keeps-serving", STDIO, 3, "falls silent after input that it cannot parse"),
    fault("server.bounded-output", STDIO, 3, "writes an endless line when the logo is read"),
    fault("shape.result", ALL, 3, "returns content of type blob"),
    fault("shape.notification", ALL, 3, "gives the total of its progress as a string"),
    fault("shape.request", ALL, 3, "asks for sampling without maxTokens"),
    fault("shape.error", CURRENT, 1, "lists the missing capabilities in an array"),
    fault("content.base64", ALL, 3, "returns an image that is not base64"),
    fault("tools.input-schema", CURRENT, 3, "gives a parameter the type text"),
    fault("tools.structured-content", CURRENT, 3, "returns a sum as a string"),
    fault("tools.header-annotation", CURRENT, 1, "has a space in an x-mcp-header"),
    fault("tools.header-annotation:not-text", CURRENT, 1, "has a number as an x-mcp-header"),
    fault("tools.name", CURRENT, 3, "has spaces in a tool's name"),
    fault("tools.structured-text", CURRENT, 3, "returns structured content with no text"),
    fault("tools.embedded-capability", CURRENT, 3, "embeds resources, and has no resources capability"),
    fault("tools.stable-order", STDIO, 2, "swaps two tools in every other list"),
    fault("tools.unknown", ALL, 3, "lets a call of any name succeed"),
    fault("tools.accepts-invalid", ALL, 3, "does not check the arguments of orders"),
    fault("tools.optional-required", ALL, 4, "insists on an optional limit"),
    fault("tools.valid-refused", ALL, 4, "refuses a limit of 0, the schema's minimum"),
    fault("tools.parameter-naming", ALL, 3, "has userId in one tool and user_id in the rest"),
    fault("tools.own-result-rejected", ALL, 3, "rejects its own result of profile"),
    fault("capability.undeclared", ALL, 3, "serves prompts without declaring them"),
    fault("capability.client", CURRENT, 3, "asks for what the client did not offer, from 2025-06-18"),
    fault("capability.negotiated", ALL, 3, "asks for what the client did not offer, before 2025-06-18"),
    fault("capability.list-changed", STDIO, 4, "drops a prompt after the first listing, and does not say so"),
    fault("sampling.tool-results", CURRENT, 3, "asks to sample after a tool use that has no result"),
    fault("sampling.context", CURRENT, 3, "asks any client for context from this server"),
    fault("elicitation.url", STDIO, 3, "completes an elicitation that it never sent"),
    fault("capability.declared-unserved", ALL, 3, "declares logging and lacks logging/setLevel"),
    fault("resources.uri", ALL, 3, "lists a resource under a name that is no URI"),
    fault("resources.not-found", ALL, 3, "refuses a missing resource with -32603"),
    fault("resources.missing-error", CURRENT, 1, "returns empty contents for a missing resource"),
    fault("resources.path-traversal", CURRENT, 1, "follows .. in a file URI, from 2026-07-28 (needs --fixture)"),
    fault("resources.path-validated", ALL, 3, "follows .. in a file URI, before 2026-07-28 (needs --fixture)"),
    fault("resources.listed-readable", ALL, 3, "cannot find the readme that it lists"),
    fault("resources.unsubscribed-update", STDIO, 3, "reports updates that nobody subscribed to"),
    fault("prompts.invalid", ALL, 3, "serves a prompt without its required argument"),
    fault("completion.max-values", ALL, 3, "returns 120 completions"),
    fault("completion.invalid-ref", CURRENT, 3, "refuses to complete an unknown prompt with -32603"),
    fault("pagination.invalid-cursor", ALL, 3, "ignores a bad cursor for tools"),
    fault("pagination.issued-cursor", ALL, 3, "refuses its own cursor for prompts"),
    fault("pagination.terminates", ALL, 3, "points the last page of resources at itself"),
    fault("progress.token", ALL, 3, "reports progress under a token of its own"),
    fault("progress.increases", ALL, 3, "reports the same progress twice"),
    fault("cancel.no-reply", STDIO, 4, "answers a cancelled call with an error"),
    fault("cancel.server-sent", STDIO, 3, "cancels the client's prompts/get"),
    fault("http.accepted", HTTP, 2, "answers a notification with 200 and a body"),
    fault("http.content-type", HTTP, 3, "labels the reply to prompts/list as plain text"),
    fault("http.session-id", HTTP, 1, "has a space in its session ids"),
    fault("http.session-ended", HTTP, 3, "keeps serving a deleted session"),
    fault("http.version-header", HTTP, 2, "ignores an invalid MCP-Protocol-Version"),
    fault("http.get-stream", HTTP, 3, "answers GET with a page"),
    fault("http.get-no-response", HTTP, 3, "sends a response as a keep-alive on the GET stream"),
    fault("http.event-id", HTTP, 2, "numbers the events of every stream from 1").with(&["sse-replies"]),
    fault("http.origin", WEB, 1, "serves any Origin"),
    fault("http.origin-remote", WEB, 1, "serves any Origin, which falls under this rule with --remote"),
    fault("http.header-mismatch", HTTP, 1, "does not check Mcp-Method"),
    fault("http.header-mismatch:param", HTTP, 1, "does not check Mcp-Param headers"),
    fault("http.header-mismatch:characters", HTTP, 1, "accepts raw UTF-8 in an Mcp-Param header"),
    fault("http.modern-status", HTTP, 1, "sends the error for an unknown method with 200"),
    fault("http.method-not-found", HTTP, 1, "refuses an unknown modern method with -32602"),
    fault("http.error-body", HTTP, 1, "refuses an unsupported version in plain text"),
    fault("http.sse-endpoint", SSE, 1, "first sends an endpoint event that holds no URI"),
    fault("http.stream-reply", HTTP, 3, "ends the stream of a legacy prompts/get with no response"),
    fault("http.stream-closes", HTTP, 1, "keeps a stream open after the response").with(&["sse-replies"]),
    fault("http.session-unique", HTTP, 2, "gives every session one id"),
    fault("http.session-missing", HTTP, 1, "answers a request without a session id with 404"),
    fault("http.legacy-traffic", HTTP, 1, "answers GET and DELETE with 400").with(&["modern-only"]),
    fault("http.no-buffering", HTTP, 1, "sends streams without X-Accel-Buffering").with(&["sse-replies"]),
    fault("http.session-unknown", HTTP, 1, "answers a session id that it never issued with 400"),
    fault("http.session-isolation", HTTP, 5, "ends every session when one is deleted"),
    fault("http.session-dropped", HTTP, 3, "ends the session at a prompts/get, which gets no response"),
    fault("http.recovers", HTTP, 4, "answers a body over 32 KiB with 413, and all that follows with 504"),
    fault("http.server-error", WEB, 1, "answers bad JSON with 500"),
    fault("auth.invalid-token", HTTP, 2, "accepts any bearer token"),
    fault("auth.invalid-token:status", HTTP, 2, "answers a wrong token with 403"),
    fault("auth.invalid-token:session", HTTP, 3, "takes a session id in place of a token"),
    fault("auth.challenge", HTTP, 2, "sends 401 without WWW-Authenticate"),
    fault("auth.metadata", HTTP, 1, "names another resource in its metadata"),
    fault("auth.metadata:servers", HTTP, 1, "gives authorization_servers as a string"),
    fault("auth.metadata:methods", HTTP, 1, "gives bearer_methods_supported as a string"),
    fault("auth.bearer-methods", HTTP, 1, "lists a bearer method that does not exist"),
    fault("auth.metadata:dead-link", HTTP, 2, "links to metadata that is not there"),
    fault("auth.issuer", HTTP, 2, "adds a slash to the issuer in the issuer's metadata"),
    fault("auth.issuer:missing", HTTP, 4, "lists an issuer that has no metadata"),
    fault("auth.scope", HTTP, 2, "lists scopes, and names none in its challenge"),
    fault("auth.plain", HTTP, 4, "demands a token, and has no OAuth metadata"),
    fault("auth.metadata-cors", HTTP, 2, "keeps its metadata from other origins"),
];
