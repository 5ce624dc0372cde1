//! Starts one server.

use super::address::{Address, PORT_HOLE};
use super::fixture::{self, FIXTURE_HOLE};
use super::process::{Process, Started};
use super::readiness::{await_free_port, await_listening};
use super::resources::{RunResources, WatchdogEntry};
use super::sandbox::{self, Launch, Sandbox};
use super::server::{Host, Server};
use crate::platform;
use crate::secrets::{REDACTED, SafeCommand, Secrets, TOKEN_VARIABLES};
use crate::settings::{Command, Limits, Serve, Settings, Target};
use crate::transport::pipe::Pipe;
use mcp_lockstep_core::failure::Failure;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use tempfile::TempDir;
use tokio::sync::watch;

const IN_MEMORY_PIPE_BYTES: usize = 256 << 10;

pub struct Launcher {
    target: Target,
    address: Option<Address>,
    fixture: Option<PathBuf>,
    sandbox: Option<Sandbox>,
    limits: Limits,
    pass_stderr: bool,
    secrets: Arc<Secrets>,
    starts: AtomicU64,
    /// Each process has a receiver, which it drops when nothing of it is left.
    stop: watch::Sender<()>,
    resources: Mutex<Option<Arc<RunResources>>>,
}

impl Launcher {
    pub fn new(settings: &Settings) -> Result<Self, Failure> {
        let words = settings.target.command().into_iter().flat_map(|command| &command.words);
        if words.map(String::as_str).chain(settings.target.url()).any(|it| it.contains(REDACTED)) {
            return Err(Failure::Usage(format!(
                "the target holds {REDACTED}: reports leave out whatever may be a secret, so put \
                 the real value in its place, on the command line or in lockstep.toml"
            )));
        }
        let mut launcher = Self {
            target: settings.target.clone(),
            address: settings.target.url().map(Address::parse).transpose()?,
            fixture: settings.fixture.as_deref().map(fixture::find).transpose()?,
            sandbox: None,
            limits: settings.limits.clone(),
            pass_stderr: settings.pass_stderr,
            secrets: Arc::new(Secrets::of(settings)),
            starts: AtomicU64::new(0),
            stop: watch::Sender::new(()),
            resources: Mutex::default(),
        };
        if let Some(misuse) = launcher.misuse() {
            return Err(Failure::Usage(misuse.to_owned()));
        }
        launcher.sandbox = settings.sandbox.then(|| launcher.new_sandbox()).transpose()?;
        Ok(launcher)
    }

    fn new_sandbox(&self) -> Result<Sandbox, Failure> {
        if !self.starts_processes() {
            Err(sandbox::refusal("it holds only a server that we start; give --spawn or --stdio"))
        } else if self.address().is_some_and(|address| !address.is_loopback()) {
            Err(sandbox::refusal("the server has only loopback, so write 127.0.0.1 in its URL"))
        } else {
            Sandbox::new()
        }
    }

    fn misuse(&self) -> Option<&'static str> {
        let chooses_port = self.address.as_ref().is_some_and(Address::chooses_port);
        let Some(command) = self.target.command() else {
            return chooses_port.then_some("the URL holds {port}, which needs --spawn");
        };
        let values = command.env.iter().map(|(_, value)| value);
        let texts = command.words.iter().chain(values);
        let folder = command.cwd.as_deref().unwrap_or(Path::new("")).to_string_lossy();
        let holds = |hole| folder.contains(hole) || texts.clone().any(|text| text.contains(hole));
        if command.words.first().is_none_or(String::is_empty) {
            Some("the server's command is empty")
        } else if holds(FIXTURE_HOLE) && self.fixture.is_none() {
            Some("the server's command holds {fixture}, which needs --fixture")
        } else if chooses_port && !holds(PORT_HOLE) {
            Some("the URL holds {port}, so the --spawn command must pass {port} to the server")
        } else {
            None
        }
    }

    pub fn address(&self) -> Option<&Address> {
        self.address.as_ref()
    }

    pub fn starts_processes(&self) -> bool {
        self.target.command().is_some()
    }

    pub fn has_fixed_port(&self) -> bool {
        self.starts_processes() && self.address().is_some_and(|at| !at.chooses_port())
    }

    pub fn starts(&self) -> u64 {
        self.starts.load(Ordering::Relaxed)
    }

    /// A server on HTTP is listening when this returns. One on stdio may still be loading.
    pub async fn start(&self) -> Result<Server, Failure> {
        let stop = self.stop.subscribe();
        let url = self.address().map(Address::next_url).transpose()?;
        let mut server = Server {
            pipe: None,
            is_suspect: false,
            url: url.map(Arc::new),
            fixture: self.copy_fixture().await?,
            host: Host::External,
        };
        match (&self.target, self.target.command(), server.url.clone()) {
            (Target::InProcess(serve), ..) => self.start_task(serve, &mut server),
            (_, Some(command), None) => self.start_process(command, &mut server, stop).await?,
            (_, Some(command), Some(url)) => {
                if self.has_fixed_port() {
                    await_free_port(&url).await?;
                }
                self.start_process(command, &mut server, stop).await?;
                await_listening(&mut server, &url, self.limits.startup).await?;
            }
            (_, None, _) => {}
        }
        Ok(server)
    }

    pub async fn all_ended(&self) {
        self.stop.closed().await;
    }

    pub async fn end_all(&self) {
        self.stop.send_replace(());
        self.all_ended().await;
        *self.resources.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }

    fn start_task(&self, serve: &Serve, server: &mut Server) {
        let (ours, theirs) = tokio::io::duplex(IN_MEMORY_PIPE_BYTES);
        let (output, input) = tokio::io::split(ours);
        let serve = serve.clone();
        server.host = Host::Task(tokio::spawn(async move { serve(theirs).await }));
        server.pipe = Some(Pipe::new(input, output, self.limits.message_bytes));
        self.starts.fetch_add(1, Ordering::Relaxed);
    }

    async fn start_process(
        &self,
        command: &Command,
        server: &mut Server,
        stop: watch::Receiver<()>,
    ) -> Result<(), Failure> {
        let resources = self.resources()?;
        let mut prepared = prepare(command, server);
        if self.pass_stderr {
            prepared.stderr(Stdio::inherit());
        }
        let started = match &self.sandbox {
            Some(sandbox) => {
                let launch = Launch {
                    command: prepared.as_std(),
                    fixture: server.fixture.as_deref().map(TempDir::path),
                    port: server.url.as_ref().and_then(|url| url.port_or_known_default()),
                    pass_stderr: self.pass_stderr,
                    time_limit: self.limits.startup,
                };
                sandbox.spawn(&launch).await?
            }
            None => Started::spawn(prepared),
        };
        let mut started = started.map_err(|cause| cannot_start(command, &cause))?;
        self.starts.fetch_add(1, Ordering::Relaxed);
        let watchdog_entry = started.group.id().map(|id| WatchdogEntry::new(resources, id));
        let (mut stdin, stdout) = (started.stdin.take(), started.stdout.take());
        let pipe = |(stdin, stdout)| Pipe::new(stdin, stdout, self.limits.message_bytes);
        // An HTTP server's stdin is held open too, since some exit when it ends.
        let held = stdin.take_if(|_| stdout.is_none());
        let owned = (held, server.fixture.clone(), watchdog_entry);
        let process = Process::supervise(started, self.secrets.clone(), stop, owned);
        server.pipe = stdin.zip(stdout).map(pipe);
        server.host = Host::Process(process);
        Ok(())
    }

    async fn copy_fixture(&self) -> Result<Option<Arc<TempDir>>, Failure> {
        let Some(original) = self.fixture.clone() else {
            return Ok(None);
        };
        let (resources, under_way) = (self.resources()?, self.stop.subscribe());
        let copying = tokio::task::spawn_blocking(move || {
            let copy = resources.folder().map(|parent| fixture::copy(&original, parent));
            drop((resources, under_way));
            copy.transpose()
        });
        let copy = copying.await.unwrap_or_else(|cause| Err(cause.into()));
        Ok(copy.map_err(fixture::cannot_copy)?.map(Arc::new))
    }

    fn resources(&self) -> Result<Arc<RunResources>, Failure> {
        let mut resources = self.resources.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(resources) = &*resources {
            return Ok(resources.clone());
        }
        let made = RunResources::new(self.fixture.is_some()).map_err(fixture::cannot_copy)?;
        Ok(resources.insert(Arc::new(made)).clone())
    }
}

fn prepare(command: &Command, server: &Server) -> tokio::process::Command {
    let port = server.url.as_ref().and_then(|url| url.port_or_known_default());
    let holes = [(FIXTURE_HOLE, server.fixture()), (PORT_HOLE, port.map(|port| port.to_string()))];
    let fill = |text: &str| {
        let known = holes.iter().filter_map(|(hole, value)| Some((hole, value.as_ref()?)));
        known.fold(text.to_owned(), |text, (hole, value)| text.replace(hole, value))
    };
    let mut words = command.words.iter().map(|word| fill(word));
    let env = Vec::from_iter(command.env.iter().map(|(name, value)| (name.clone(), fill(value))));
    let folder = command.cwd.as_ref().map(|it| PathBuf::from(fill(&it.to_string_lossy())));
    let program = platform::find_program(words.next().unwrap_or_default(), &env, folder.as_deref());
    let mut prepared = tokio::process::Command::new(program);
    prepared.args(words);
    for variable in TOKEN_VARIABLES {
        prepared.env_remove(variable);
    }
    prepared.envs(platform::reordered_path().map(|path| ("PATH", path))).envs(env);
    if let Some(folder) = folder {
        prepared.current_dir(folder);
    }
    prepared.stdin(Stdio::piped()).stderr(Stdio::piped());
    prepared.stdout(port.map_or_else(Stdio::piped, |_| Stdio::null()));
    prepared
}

fn cannot_start(command: &Command, cause: &io::Error) -> Failure {
    let program = SafeCommand::of(command).words.into_iter().next().unwrap_or_default();
    let place = command.cwd.as_ref().map(|cwd| format!(" in {}", cwd.display()));
    let place = place.unwrap_or_default();
    Failure::Untestable(format!("cannot start `{program}`{place}: {cause}"))
}
