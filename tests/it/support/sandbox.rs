use super::binary;
use mcp_lockstep_core::finding::Report;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use tempfile::TempDir;

/// A temporary working directory in which to run the binary.
pub struct Sandbox(TempDir);

/// A command that has ended.
#[derive(Debug)]
pub struct Run {
    /// None if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|cause| panic!("{name}: {cause}"))
    }

    /// The command line of a server that is `later` only from its tenth start on.
    pub fn changing_server(&self, earlier: &str, later: &str) -> &'static str {
        let choice = format!("if [ $(wc -l < starts) -ge 10 ]; then exec {later}; fi");
        self.write("late.sh", format!("echo >> starts; {choice}; exec {earlier}"));
        "sh late.sh"
    }

    /// Any program, set to run here with `mcp-lockstep` on its PATH and no settings inherited.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let ours = Path::new(&binary()).parent().unwrap().to_owned();
        let path = std::iter::once(ours).chain(std::env::split_paths(&inherited));
        let mut command = Command::new(program);
        command
            .current_dir(self.0.path())
            .env("PATH", std::env::join_paths(path).unwrap())
            .env_remove("MCP_LOCKSTEP_TOKEN")
            .env_remove("CLICOLOR_FORCE")
            .stdin(Stdio::null());
        command
    }

    /// The binary, ready to be spawned here.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(binary());
        command.args(args);
        command
    }

    pub fn run(&self, args: &[&str]) -> Run {
        self.command(args).output().unwrap().into()
    }

    /// The report of the last run that used the default `--out`.
    #[track_caller]
    pub fn report(&self) -> Report {
        self.report_in("lockstep-out")
    }

    #[track_caller]
    pub fn report_in(&self, out: &str) -> Report {
        serde_json::from_str(&self.read(&format!("{out}/report.json"))).unwrap()
    }
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        Self {
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

impl Run {
    /// Stdout, then stderr.
    pub fn output(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}", self.output());
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let output = self.output();
        assert!(output.contains(text), "no {text:?} in:\n{output}");
        self
    }
}
