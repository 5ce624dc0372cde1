use super::{Error, Report, Script};
use mcp_lockstep_core::report;
use mcp_lockstep_engine::campaign::{self, Job};
use mcp_lockstep_engine::probe::{self, Probed};
use mcp_lockstep_engine::runner::Runner;
use mcp_lockstep_engine::settings::{Settings, Target};
use std::path::PathBuf;
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncWrite, DuplexStream};
use tokio_util::sync::CancellationToken;

/// Tests a server in this process, over the framing of stdio.
///
/// Each case gets a new connection, and should get a new server with it.
#[derive(Clone)]
#[must_use]
pub struct Checker {
    pub(super) settings: Settings,
}

impl Checker {
    /// `serve` is handed the server's end of each connection, and serves it until it closes.
    /// A panic in it, or an early return, counts as the server's exit.
    pub fn serving<F>(serve: impl Fn(DuplexStream) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = ()> + Send + 'static,
    {
        Self { settings: Settings::new(Target::in_process(serve)) }
    }

    /// `connect` starts a server, and returns the client's end: what to read from and write to.
    pub fn connecting<F, R, W>(connect: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = (R, W)> + Send + 'static,
        R: AsyncRead + Send + 'static,
        W: AsyncWrite + Send + 'static,
    {
        Self::serving(move |stream| {
            let connection = connect();
            async move {
                let (reader, writer) = connection.await;
                relay(stream, reader, writer).await;
            }
        })
    }

    /// Like `--seed`.
    pub fn seed(mut self, seed: u64) -> Self {
        self.settings.search.seed = Some(seed);
        self
    }

    /// Like `--cases`.
    pub fn cases(mut self, cases: u64) -> Self {
        self.settings.search.cases = Some(cases);
        self
    }

    /// Like `--time`.
    pub fn time(mut self, time: Duration) -> Self {
        self.settings.search.time = Some(time);
        self
    }

    /// Like `--timeout`.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.settings.timeout = Some(timeout);
        self
    }

    /// Like `--hang-timeout`.
    pub fn hang_timeout(mut self, timeout: Duration) -> Self {
        self.settings.limits.hang = timeout;
        self
    }

    /// Like `--strict`.
    pub fn strict(mut self) -> Self {
        self.settings.strict = true;
        self
    }

    /// Like `--ignore`.
    pub fn ignore(mut self, rule: impl Into<String>) -> Self {
        self.settings.ignore.push(rule.into());
        self
    }

    /// Like `--accept-inherited`.
    pub fn accept_inherited(mut self) -> Self {
        self.settings.accept_inherited = true;
        self
    }

    /// Like `--allow-tool`.
    pub fn allow_tool(mut self, glob: impl Into<String>) -> Self {
        self.settings.allow_tools.push(glob.into());
        self
    }

    /// Like `--value NAME=JSON`.
    pub fn value(mut self, name: impl Into<String>, value: impl Into<serde_json::Value>) -> Self {
        self.settings.values.push((name.into(), value.into()));
        self
    }

    /// Like `--deny-tool`.
    pub fn deny_tool(mut self, glob: impl Into<String>) -> Self {
        self.settings.deny_tools.push(glob.into());
        self
    }

    /// Like `--baseline`.
    pub fn baseline(mut self, file: impl Into<PathBuf>) -> Self {
        self.settings.baseline = Some(file.into());
        self
    }

    /// Like `--corpus`.
    pub fn corpus(mut self, folder: impl Into<PathBuf>) -> Self {
        self.settings.corpus = Some(folder.into());
        self
    }

    /// Like `--out`, except that nothing is written by default.
    pub fn out(mut self, folder: impl Into<PathBuf>) -> Self {
        self.settings.out = Some(folder.into());
        self
    }

    /// Runs the fixed tour, and the corpus.
    pub async fn check(&self) -> Result<Report, Error> {
        self.run(Job::Check).await
    }

    /// Runs the tour, then generated cases.
    pub async fn fuzz(&self) -> Result<Report, Error> {
        self.run(Job::Fuzz).await
    }

    /// Runs one script, judged by the model and by its own `expect`.
    pub async fn replay(&self, script: &Script) -> Result<Report, Error> {
        self.run(Job::Replay(vec![(Script::NAME.into(), script.0.clone())])).await
    }

    /// Learns what the server offers. The runner in the result is ready for more scripts.
    pub(super) async fn probe(&self) -> Result<Probed, Error> {
        let runner = Runner::new(&self.settings).map_err(Error)?;
        let probed = probe::probe(&runner, &self.settings).await;
        if probed.is_err() {
            runner.shutdown().await;
        }
        probed.map_err(Error)
    }

    async fn run(&self, job: Job) -> Result<Report, Error> {
        let never = CancellationToken::new();
        let report = campaign::run(&self.settings, job, &mut |_| {}, never).await.map_err(Error)?;
        if let Some(out) = &self.settings.out {
            report::write(&report, out).map_err(Error)?;
        }
        Ok(Report(report))
    }
}

/// Copies both ways until the server stops writing, which is its exit.
async fn relay(client: DuplexStream, reader: impl AsyncRead, writer: impl AsyncWrite) {
    use tokio::io::{AsyncWriteExt, copy, split};
    let (mut from_client, mut to_client) = split(client);
    let upstream = async move {
        let mut writer = Box::pin(writer);
        // A server that no longer reads shows in what it fails to answer.
        copy(&mut from_client, &mut writer).await.ok();
        writer.shutdown().await.ok();
        drop(writer);
        std::future::pending().await
    };
    let mut reader = std::pin::pin!(reader);
    tokio::select! {
        _ = copy(&mut reader, &mut to_client) => {}
        () = upstream => {}
    }
}
