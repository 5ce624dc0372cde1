//! Writes the recording as it happens, so that the file is a valid script after every message.

use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::files::{behind_links, refuse_foreign};
use mcp_lockstep_core::script::{self, Action, Header, Kind, Step};
use mcp_lockstep_core::transcript::{RequestRef, ScriptBuilder};
use mcp_lockstep_engine::secrets::{Secrets, is_secret_name};
use mcp_lockstep_engine::target::FIXTURE_HOLE;
use mcp_lockstep_model::Headers;
use serde_json::Value;
use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// How the names of members that hold credentials end, in lower case and without punctuation. The
/// list is narrow because a replay has to be given each of them again, and a name such as `key` is usually plain data.
const CREDENTIALS: [&str; 9] = [
    "authorization",
    "apikey",
    "accesstoken",
    "refreshtoken",
    "idtoken",
    "authtoken",
    "bearertoken",
    "clientsecret",
    "password",
];

/// Clones write to the same file.
#[derive(Clone)]
pub struct Recording(Arc<Mutex<State>>);

struct State {
    path: PathBuf,
    /// None once the recording is over.
    file: Option<File>,
    /// We created the file, so we remove it again if nothing is recorded.
    is_new: bool,
    /// The offset in the file at which each saved step ends.
    ends: Vec<u64>,
    builder: ScriptBuilder,
    secrets: Secrets,
    fixture: Option<String>,
    write_error: Option<io::Error>,
}

impl Recording {
    /// An earlier recording stays until there is a step to replace it with.
    pub fn open(path: &Path, secrets: Secrets) -> Result<Self, Failure> {
        refuse_foreign(path, "-o", script::is_ours)?;
        let is_new = !path.exists();
        let open = || {
            path.parent().map(fs::create_dir_all).transpose()?;
            File::options().write(true).create(true).truncate(false).open(path)
        };
        Ok(Self(Arc::new(Mutex::new(State {
            path: path.to_owned(),
            file: Some(open().map_err(|cause| Failure::unwritable(path, &cause))?),
            is_new,
            ends: Vec::new(),
            builder: ScriptBuilder::new(true),
            secrets,
            fixture: None,
            write_error: None,
        }))))
    }

    pub fn set_fixture(&self, path: Option<String>) {
        self.state().fixture = path;
    }

    pub fn is_empty(&self) -> bool {
        self.state().builder.steps() == 0
    }

    /// Saves what the client sent. Call it first, so that a message that kills the server is kept.
    pub fn client(&self, action: Action, headers: Option<&Headers>) -> RequestRef {
        let given = headers.iter().flat_map(|headers| &headers.0);
        for (name, value) in given.filter(|(name, _)| is_secret_name(name)) {
            self.state().secrets.add_header(name, value);
        }
        match &action {
            Action::Send(message) => learn_credentials(message, &mut self.state().secrets),
            // JSON with a huge number or a repeated key is kept as text.
            Action::Raw(bytes) => {
                let message = serde_json::from_slice(bytes).unwrap_or_default();
                learn_credentials(&message, &mut self.state().secrets);
            }
            _ => {}
        }
        self.update(|builder| builder.client(Step::new(action), headers))
    }

    pub fn server(&self, request_ref: RequestRef, bytes: &[u8]) {
        if let Ok(message) = serde_json::from_slice(bytes) {
            self.update(|builder| builder.server(request_ref, &message));
        }
    }

    /// Applies `change` to the script, and saves the steps that it altered.
    pub fn update<T>(&self, change: impl FnOnce(&mut ScriptBuilder) -> T) -> T {
        let mut state = self.state();
        let outcome = change(&mut state.builder);
        // If the file cannot be written, relaying goes on, and the error is reported at the end.
        if let Err(cause) = state.save() {
            (state.file, state.write_error) = (None, Some(cause));
        }
        outcome
    }

    /// Ends the recording, and gives the number of steps in it.
    pub fn close(&self) -> Result<usize, Failure> {
        let mut state = self.state();
        let is_empty =
            |file: File| file.metadata().is_ok_and(|about| about.is_file() && about.len() == 0);
        if state.file.take().is_some_and(is_empty) && state.is_new {
            let _ = behind_links(&state.path).and_then(fs::remove_file);
        }
        match &state.write_error {
            Some(cause) => Err(Failure::unwritable(&state.path, cause)),
            None => Ok(state.ends.len()),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    /// Rewrites the file from the first step that changed, which is nearly always a new last one.
    fn save(&mut self) -> io::Result<()> {
        let (first, steps) = self.builder.changes();
        let Some(file) =
            self.file.as_mut().filter(|_| !steps.is_empty() || first < self.ends.len())
        else {
            return Ok(());
        };
        self.ends.truncate(first);
        let start = self.ends.last().copied().unwrap_or(0);
        let header = Header { kind: Some(Kind::Recording), ..Header::default() };
        let mut text = if first == 0 { header.to_line() } else { String::new() };
        for step in steps {
            let line = self.secrets.mask_step(step).to_line();
            text += &match &self.fixture {
                Some(fixture) => line.replace(fixture, FIXTURE_HOLE),
                None => line,
            };
            self.ends.push(start + text.len() as u64);
        }
        file.seek(SeekFrom::Start(start))?;
        file.write_all(text.as_bytes())?;
        file.set_len(start + text.len() as u64)
    }
}

/// Makes a secret of each member that is named as a credential, so that it is saved as a hole.
fn learn_credentials(value: &Value, secrets: &mut Secrets) {
    match value {
        Value::Object(members) => {
            for (name, member) in members {
                let name = name.rsplit('/').next().unwrap_or(name);
                let plain = name.replace(['-', '_'], "").to_ascii_lowercase();
                match member.as_str() {
                    Some(text) if CREDENTIALS.iter().any(|it| plain.ends_with(it)) => {
                        secrets.add_variable_for(name, text);
                    }
                    _ => learn_credentials(member, secrets),
                }
            }
        }
        Value::Array(items) => items.iter().for_each(|item| learn_credentials(item, secrets)),
        _ => {}
    }
}
