//! The recording's file, which is a whole script after every message.

use mcp_lockstep_core::failure::Failure;
use mcp_lockstep_core::files::{behind_links, refuse_foreign};
use mcp_lockstep_core::script::{self, Action, Header, Kind, Step};
use mcp_lockstep_core::transcript::{Receipt, Scribe};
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
pub struct Tape(Arc<Mutex<Reel>>);

struct Reel {
    path: PathBuf,
    /// None once the recording is over.
    file: Option<File>,
    /// We created the file, so we remove it again if nothing is recorded.
    is_new: bool,
    /// Where each saved step ends.
    ends: Vec<u64>,
    scribe: Scribe,
    secrets: Secrets,
    fixture: Option<String>,
    trouble: Option<io::Error>,
}

impl Tape {
    /// An earlier recording stays until there is a step to replace it with.
    pub fn open(path: &Path, secrets: Secrets) -> Result<Self, Failure> {
        refuse_foreign(path, "-o", script::is_ours)?;
        let is_new = !path.exists();
        let open = || {
            path.parent().map(fs::create_dir_all).transpose()?;
            File::options().write(true).create(true).truncate(false).open(path)
        };
        Ok(Self(Arc::new(Mutex::new(Reel {
            path: path.to_owned(),
            file: Some(open().map_err(|cause| Failure::unwritable(path, &cause))?),
            is_new,
            ends: Vec::new(),
            scribe: Scribe::new(true),
            secrets,
            fixture: None,
            trouble: None,
        }))))
    }

    pub fn set_fixture(&self, path: Option<String>) {
        self.reel().fixture = path;
    }

    pub fn is_blank(&self) -> bool {
        self.reel().scribe.steps() == 0
    }

    /// Saves what the client sent. Call it first, so that a message that kills the server is kept.
    pub fn client(&self, action: Action, headers: Option<&Headers>) -> Receipt {
        let given = headers.iter().flat_map(|headers| &headers.0);
        for (name, value) in given.filter(|(name, _)| is_secret_name(name)) {
            self.reel().secrets.add_header(name, value);
        }
        match &action {
            Action::Send(message) => learn_credentials(message, &mut self.reel().secrets),
            // JSON with a huge number or a repeated key is kept as text.
            Action::Raw(bytes) => {
                let message = serde_json::from_slice(bytes).unwrap_or_default();
                learn_credentials(&message, &mut self.reel().secrets);
            }
            _ => {}
        }
        self.note(|scribe| scribe.client(Step::new(action), headers))
    }

    pub fn server(&self, receipt: Receipt, bytes: &[u8]) {
        if let Ok(message) = serde_json::from_slice(bytes) {
            self.note(|scribe| scribe.server(receipt, &message));
        }
    }

    /// Saves whatever `news` changes.
    pub fn note<T>(&self, news: impl FnOnce(&mut Scribe) -> T) -> T {
        let mut reel = self.reel();
        let outcome = news(&mut reel.scribe);
        // The client's conversation matters more than our copy, so it goes on.
        if let Err(cause) = reel.save() {
            (reel.file, reel.trouble) = (None, Some(cause));
        }
        outcome
    }

    /// Ends the recording, and gives the number of steps in it.
    pub fn close(&self) -> Result<usize, Failure> {
        let mut reel = self.reel();
        let is_empty =
            |file: File| file.metadata().is_ok_and(|about| about.is_file() && about.len() == 0);
        if reel.file.take().is_some_and(is_empty) && reel.is_new {
            let _ = behind_links(&reel.path).and_then(fs::remove_file);
        }
        match &reel.trouble {
            Some(cause) => Err(Failure::unwritable(&reel.path, cause)),
            None => Ok(reel.ends.len()),
        }
    }

    fn reel(&self) -> MutexGuard<'_, Reel> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Reel {
    /// Rewrites the file from the first step that changed, which is nearly always a new last one.
    fn save(&mut self) -> io::Result<()> {
        let (first, steps) = self.scribe.changes();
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
