//! Makes a script of a transcript's entries, whichever form they were read from.

use super::builder::{RequestRef, ScriptBuilder};
use super::entry::{Content, Entry, Sender};
use super::mention::Mention;
use super::message::{is_client_method, is_known_client_method, is_response, method};
use super::overview::{Overview, SideGuesser};
use super::restarts::ServerRuns;
use super::servers::Selection;
use super::shell::CurlHistory;
use super::side::Side;
use super::unread::{SeenMessages, USE_RECORD};
use super::{envelope, handshake};
use crate::files::ParseError;
use crate::script::read::{self, Labels};
use crate::script::{Action, Script, Step};
use crate::trace::parts;
use serde_json::Value;

/// `picks` names the servers to replay, if the transcript has several. `lists_all` says that it is
/// known to hold every message that the client sent.
pub fn script(
    entries: Vec<Entry>,
    picks: &[String],
    lists_all: bool,
) -> Result<Script, ParseError> {
    let mut entries = of_picked_servers(entries, picks)?;
    let envelope_note = envelope::add_to(&mut entries);
    let mut assembler = Assembler::new(Overview::of(&entries));
    entries.iter().try_for_each(|entry| assembler.add(entry))?;
    assembler.check_nothing_is_lost(&entries, lists_all)?;

    let Assembler { builder, runs, curl, first_refusal, .. } = assembler;
    let mut script = Script::of(builder.finish());
    if !script.steps.is_empty()
        && script.steps.iter().all(|step| step.message().is_some_and(is_response))
    {
        let cause = format!("the file holds only replies, and no client messages; {USE_RECORD}");
        return Err(ParseError::at(entries[0].line, cause));
    }
    let notes = &mut script.header.notes;
    notes.extend(envelope_note);
    if handshake::reopen_session(&mut script.steps, curl.first_status()) {
        notes.push(handshake::ADDED.to_owned());
    } else {
        notes.extend(runs.finish(&mut script.steps));
    }
    notes.extend(curl.note());
    notes.extend(first_refusal.map(|line| {
        format!(
            "on line {line} the client refuses a request of the server's, but a replay answers it"
        )
    }));
    Ok(script)
}

fn of_picked_servers<'a>(
    mut entries: Vec<Entry<'a>>,
    picks: &[String],
) -> Result<Vec<Entry<'a>>, ParseError> {
    let named = entries.iter().filter_map(|entry| {
        entry.server.as_ref().filter(|_| is_from_client(entry)).map(|server| (entry.line, server))
    });
    let selection = Selection::among(named, picks)?;
    if selection.leaves_some_out()
        && let Some(entry) = entries.iter().find(|it| it.server.is_none() && is_from_client(it))
    {
        let cause = "the file mixes several servers, and does not say which one got this message";
        return Err(ParseError::at(entry.line, cause));
    }
    entries.retain(|entry| {
        let is_restart = matches!(entry.content, Content::Restart);
        entry.server.as_ref().is_none_or(|server| selection.picks(server).unwrap_or(!is_restart))
    });
    Ok(entries)
}

/// Whether the entry is a message that only a client would send, or is labelled as the client's.
fn is_from_client(entry: &Entry) -> bool {
    match entry.side {
        _ if matches!(entry.content, Content::Mention(_) | Content::Restart) => false,
        Side::Client => true,
        Side::Server => false,
        _ => parts(&entry.value()).filter_map(method).any(is_client_method),
    }
}

struct Assembler {
    overview: Overview,
    builder: ScriptBuilder,
    guesser: SideGuesser,
    runs: ServerRuns,
    labels: Labels,
    curl: CurlHistory,
    seen: SeenMessages,
    /// Messages that the transcript gives to the server, though only a client sends their like.
    misplaced: Vec<(usize, Mention)>,
    /// The latest request, to which a following response belongs.
    latest: RequestRef,
    /// The line of the client's first error for a server's request, which a script cannot hold.
    first_refusal: Option<usize>,
}

impl Assembler {
    fn new(overview: Overview) -> Self {
        Self {
            builder: ScriptBuilder::new(overview.shows_waiting()),
            guesser: SideGuesser::new(overview.has_server_side()),
            runs: ServerRuns::new(overview.may_be_tail()),
            overview,
            labels: Labels::default(),
            curl: CurlHistory::default(),
            seen: SeenMessages::default(),
            misplaced: Vec::new(),
            latest: RequestRef::default(),
            first_refusal: None,
        }
    }

    fn add(&mut self, entry: &Entry) -> Result<(), ParseError> {
        let parse_error = |cause: &str| ParseError::at(entry.line, cause);
        let value = entry.value();
        let from_server = match self.overview.side(entry) {
            Side::Unknown => self.guesser.is_from_server(&value, &self.builder),
            side => side == Side::Server,
        };
        match &entry.content {
            Content::Mention(_) => {}
            Content::Restart => self.runs.restart(),
            Content::Status(status) => self.curl.note_status(*status),
            Content::SessionId(id) => {
                self.builder.response_headers(self.latest, &self.curl.note_id(id))
            }
            Content::Damaged(_) if from_server => self.builder.unreadable_reply(),
            Content::Damaged(cause) => return Err(parse_error(cause)),
            _ if from_server => self.add_server_message(entry.line, &value),
            _ if self.runs.is_repeat(&value).map_err(parse_error)? => self.seen.add(&value),
            Content::Bodiless(method) => {
                let action = Action::Http { method: method.clone(), url: None };
                self.add_client_message(entry, Step::new(action), &value);
            }
            Content::Captured(json) => {
                self.add_client_message(
                    entry,
                    Step::new(Action::captured(json.as_bytes())),
                    &value,
                );
            }
            Content::Bare(json) => {
                let step = read::step(json).map_err(|cause| parse_error(&cause))?;
                self.labels.admit(&step).map_err(|cause| parse_error(&cause))?;
                self.add_client_message(entry, step, &value);
            }
        }
        Ok(())
    }

    fn add_client_message(&mut self, entry: &Entry, mut step: Step, message: &Value) {
        self.seen.add(message);
        let headers = match &entry.command {
            Some(Sender::Curl(typed)) => Some(self.curl.take(typed, &mut step)),
            _ => None,
        };
        let before = self.builder.steps();
        self.latest = self.builder.client(step, headers.as_ref());
        if self.builder.steps() == before && message.get("error").is_some() {
            self.first_refusal.get_or_insert(entry.line);
        }
    }

    fn add_server_message(&mut self, line: usize, message: &Value) {
        for part in parts(message) {
            match Mention::of(part).filter(|call| is_known_client_method(&call.method)) {
                Some(call) => self.misplaced.push((line, call)),
                None => self.seen.add(part),
            }
        }
        self.builder.server(self.latest, message);
    }

    fn check_nothing_is_lost(
        &mut self,
        entries: &[Entry],
        lists_all: bool,
    ) -> Result<(), ParseError> {
        for entry in entries {
            if let Content::Mention(mention) = &entry.content {
                self.seen.check(entry.line, mention, lists_all)?;
            }
        }
        // A proxy logs each message twice, as it comes in and as it goes out. So a mislabelled
        // message is an error only if the script does not send one like it.
        let Some((line, call)) = self.misplaced.iter().find(|(_, it)| !self.seen.has_one_like(it))
        else {
            return Ok(());
        };
        let cause = format!(
            "this `{}` message is labelled as the server's, but only a client sends one; correct \
             the label, or delete the line",
            call.method
        );
        Err(ParseError::at(*line, cause))
    }
}
