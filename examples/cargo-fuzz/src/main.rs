//! The same server on stdio, for `mcp-lockstep replay` and `mcp-lockstep shrink`.

#[tokio::main(flavor = "current_thread")]
async fn main() {
    text_server::serve(tokio::io::join(tokio::io::stdin(), tokio::io::stdout())).await;
}
