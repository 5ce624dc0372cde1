//! Makes a script of a transcript's entries, whichever form they were read from.

use super::entry::{Content, Entry, Sender};
use super::leftovers::{Placed, USE_RECORD};
use super::mention::Mention;
use super::runs::Runs;
use super::scribe::{Receipt, Scribe, method};
use super::shell::Requests;
use super::side::{Guesser, Side, is_client_method, is_known_client_method};
use super::source::Choice;
use super::survey::{Survey, is_response};
use super::{Flaw, envelope, handshake};
use crate::script::read::{self, Labels};
use crate::script::{Action, Script, Step};
use crate::trace::parts;
use serde_json::Value;

/// `picks` names the servers to replay, if the transcript has several. `lists_all` says that it is
/// known to hold every message that the client sent.
pub fn script(entries: Vec<Entry>, picks: &[String], lists_all: bool) -> Result<Script, Flaw> {
    let mut entries = of_picked_servers(entries, picks)?;
    let envelope_note = envelope::add_to(&mut entries);
    let mut dialogue = Dialogue::new(Survey::of(&entries));
    entries.iter().try_for_each(|entry| dialogue.add(entry))?;
    dialogue.check_nothing_is_lost(&entries, lists_all)?;

    let Dialogue { scribe, runs, requests, first_refusal, .. } = dialogue;
    let mut script = Script::of(scribe.finish());
    if !script.steps.is_empty()
        && script.steps.iter().all(|step| step.message().is_some_and(is_response))
    {
        let cause = format!("the file holds only replies, and no client messages; {USE_RECORD}");
        return Err(Flaw::at(entries[0].line, cause));
    }
    let notes = &mut script.header.notes;
    notes.extend(envelope_note);
    if handshake::reopen_session(&mut script.steps, requests.first_status()) {
        notes.push(handshake::ADDED.to_owned());
    } else {
        notes.extend(runs.finish(&mut script.steps));
    }
    notes.extend(requests.note());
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
) -> Result<Vec<Entry<'a>>, Flaw> {
    let named = entries.iter().filter_map(|entry| {
        entry.source.as_ref().filter(|_| is_clients(entry)).map(|source| (entry.line, source))
    });
    let choice = Choice::among(named, picks)?;
    if choice.leaves_some_out()
        && let Some(entry) = entries.iter().find(|it| it.source.is_none() && is_clients(it))
    {
        let cause = "the file mixes several servers, and does not say which one got this message";
        return Err(Flaw::at(entry.line, cause));
    }
    entries.retain(|entry| {
        let is_restart = matches!(entry.content, Content::Restart);
        entry.source.as_ref().is_none_or(|source| choice.picks(source).unwrap_or(!is_restart))
    });
    Ok(entries)
}

/// Whether the entry is a message that only a client would send, or is labelled as the client's.
fn is_clients(entry: &Entry) -> bool {
    match entry.side {
        _ if matches!(entry.content, Content::Mention(_) | Content::Restart) => false,
        Side::Client => true,
        Side::Server => false,
        _ => parts(&entry.value()).filter_map(method).any(is_client_method),
    }
}

struct Dialogue {
    survey: Survey,
    scribe: Scribe,
    guesser: Guesser,
    runs: Runs,
    labels: Labels,
    requests: Requests,
    placed: Placed,
    /// Messages that the transcript gives to the server, though only a client sends their like.
    misplaced: Vec<(usize, Mention)>,
    /// Where the latest step went.
    latest: Receipt,
    /// The line of the client's first error for a server's request, which a script cannot hold.
    first_refusal: Option<usize>,
}

impl Dialogue {
    fn new(survey: Survey) -> Self {
        Self {
            scribe: Scribe::new(survey.shows_waiting()),
            guesser: Guesser::new(survey.has_server_side()),
            runs: Runs::new(survey.may_be_tail()),
            survey,
            labels: Labels::default(),
            requests: Requests::default(),
            placed: Placed::default(),
            misplaced: Vec::new(),
            latest: Receipt::default(),
            first_refusal: None,
        }
    }

    fn add(&mut self, entry: &Entry) -> Result<(), Flaw> {
        let flaw = |cause: &str| Flaw::at(entry.line, cause);
        let value = entry.value();
        let from_server = match self.survey.side(entry) {
            Side::Unknown => self.guesser.is_from_server(&value, &self.scribe),
            side => side == Side::Server,
        };
        match &entry.content {
            Content::Mention(_) => {}
            Content::Restart => self.runs.restart(),
            Content::Status(status) => self.requests.note_status(*status),
            Content::SessionId(id) => self.scribe.head(self.latest, &self.requests.note_id(id)),
            Content::Damaged(_) if from_server => self.scribe.unreadable_reply(),
            Content::Damaged(cause) => return Err(flaw(cause)),
            _ if from_server => self.add_servers(entry.line, &value),
            _ if self.runs.is_repeat(&value).map_err(flaw)? => self.placed.add(&value),
            Content::Bodiless(method) => {
                let action = Action::Http { method: method.clone(), url: None };
                self.add_clients(entry, Step::new(action), &value);
            }
            Content::Captured(json) => {
                self.add_clients(entry, Step::new(Action::captured(json.as_bytes())), &value);
            }
            Content::Bare(json) => {
                let step = read::step(json).map_err(|cause| flaw(&cause))?;
                self.labels.admit(&step).map_err(|cause| flaw(&cause))?;
                self.add_clients(entry, step, &value);
            }
        }
        Ok(())
    }

    fn add_clients(&mut self, entry: &Entry, mut step: Step, message: &Value) {
        self.placed.add(message);
        let headers = match &entry.command {
            Some(Sender::Curl(typed)) => Some(self.requests.take(typed, &mut step)),
            _ => None,
        };
        let before = self.scribe.steps();
        self.latest = self.scribe.client(step, headers.as_ref());
        if self.scribe.steps() == before && message.get("error").is_some() {
            self.first_refusal.get_or_insert(entry.line);
        }
    }

    fn add_servers(&mut self, line: usize, message: &Value) {
        for part in parts(message) {
            match Mention::of(part).filter(|call| is_known_client_method(&call.method)) {
                Some(call) => self.misplaced.push((line, call)),
                None => self.placed.add(part),
            }
        }
        self.scribe.server(self.latest, message);
    }

    fn check_nothing_is_lost(&mut self, entries: &[Entry], lists_all: bool) -> Result<(), Flaw> {
        for entry in entries {
            if let Content::Mention(mention) = &entry.content {
                self.placed.check(entry.line, mention, lists_all)?;
            }
        }
        // A proxy logs each message as it comes in, and again as it goes out.
        let Some((line, call)) =
            self.misplaced.iter().find(|(_, it)| !self.placed.has_one_like(it))
        else {
            return Ok(());
        };
        let cause = format!(
            "this `{}` message is labelled as the server's, but only a client sends one; correct \
             the label, or delete the line",
            call.method
        );
        Err(Flaw::at(*line, cause))
    }
}
