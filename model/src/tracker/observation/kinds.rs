//! The kinds of observation.

use super::excuses::NO_REVISION;
use super::reply::Reply;
use super::standing::Standing;
use crate::tracker::state::{Arrival, Call, ExtraGet, Listing, Manner, Request};
use crate::wire::{Event, Exchange, Headers, Id, IdDamage, Limit, Message};
use mcp_lockstep_spec::{Revision, Rule};
use serde_json::Value;

/// Something that the tracker has seen. One event can give several.
#[derive(Clone, Copy)]
pub enum Observation<'a> {
    /// The client sent these calls in one exchange.
    Sent(&'a [Call]),
    /// A line, a body or an SSE event came. Observations of the messages in it follow.
    Received {
        message: &'a Message,
        arrival: Arrival,
    },
    /// A response came, with the open request that has its id, if there is one.
    Responded {
        json: &'a Value,
        call: Option<&'a Call>,
    },
    /// A response or an HTTP status has closed a request. `Answered` follows.
    Closed {
        call: &'a Call,
        was_owed: bool,
    },
    Answered(&'a Reply<'a>),
    /// A later request has fetched the result of a call that became a task.
    TaskFinished(&'a Reply<'a>),
    Notified(&'a Incoming<'a>),
    /// The server sent a request of its own, with this id.
    Requested(&'a Incoming<'a>, &'a Id),
    /// A response did not have the id of an open request.
    Stray(Stray<'a>),
    /// This error answers a malformed message, and JSON-RPC prescribes its code.
    RefusedMalformed(&'a Value),
    /// A notification came that only a subscription may carry.
    Published {
        method: &'a str,
        subscription: Option<Subscription<'a>>,
    },
    /// A list was read to its end for a second time.
    Relisted {
        method: &'static str,
        channel: usize,
        earlier: &'a Listing,
        later: &'a Listing,
    },
    /// A session stopped serving after it refused a second `initialize`. The reply shows that.
    SessionLost(&'a Reply<'a>),
    /// After this notification, a 2026-07-28 request was answered as in the handshake revisions.
    EraLost {
        notification: &'a Call,
        call: &'a Call,
    },

    /// The client stopped waiting on the exchange.
    Deadline(Exchange),
    /// The call with this index was owed an answer, and had none by its deadline.
    TimedOut(usize, Awaited),
    /// The call with this index was owed an answer that can no longer come.
    Dropped(usize, Dropped),
    /// What the exchange was owed came after its deadline.
    Late(Exchange),

    Http(&'a Request, Http<'a>),
    /// Each event of a trace on HTTP, as it is, for checks of what is not MCP traffic.
    HttpEvent(&'a Event),

    /// The server ended while its input was open.
    Exited {
        status: &'a str,
        stderr: &'a str,
        standing: Standing,
    },
    /// The server ended after the client had closed its input.
    ShutDown {
        status: &'a str,
        stderr: &'a str,
    },
    /// The server kept running after the client had closed its input.
    Lingered,
    LimitReached(Limit),
    /// The output went far beyond the named limit, with no end in sight.
    Overflowed {
        call: Option<&'a Call>,
        limit: &'a str,
    },
    /// Its subject is the last call that was answered.
    TraceEnded,
}

impl Observation<'_> {
    pub fn standing(&self) -> Standing {
        match self {
            Self::Answered(reply) => reply.standing,
            Self::Exited { standing, .. } => *standing,
            Self::Notified(incoming) | Self::Requested(incoming, _) => {
                incoming.revision().is_none().then_some(NO_REVISION).into()
            }
            _ => Standing::Decisive,
        }
    }
}

/// A notification or a request from the server.
pub struct Incoming<'a> {
    pub method: &'a str,
    pub json: &'a Value,
    pub params: &'a Value,
    pub arrival: Arrival,
}

impl Incoming<'_> {
    /// The revision that governs it. Without one it is excused.
    pub fn revision(&self) -> Option<Revision> {
        self.arrival.subject.revision
    }
}

/// What a response is taken for, whose id is that of no open request.
#[derive(Clone, Copy)]
pub enum Stray<'a> {
    /// The answer to the request with the id `sent`.
    WrongId { sent: &'a Id, received: &'a Id, damage: Option<IdDamage> },
    /// The answer to this request, which then got no other by its deadline.
    WithoutId { call: &'a Call, quoted: &'a str },
    /// A second answer to this request.
    Repeated(&'a Call),
    /// An error for a whole batch.
    BatchRefused(&'a Value),
    /// The answer to nothing at all.
    Unrequested(&'a Value),
    /// At the end of the trace: the event and text of an answer to a notification, if one came.
    ToNotification(Option<(usize, &'a str)>),
}

/// The subscription that a notification belongs to.
#[derive(Clone, Copy)]
pub struct Subscription<'a> {
    /// The `subscriptionId` in the notification.
    pub named: Option<&'a Id>,
    /// Whether that is this subscription's id. If not, this is only the likeliest one.
    pub is_named: bool,
    /// Whether this is its first notification.
    pub is_first: bool,
    /// Whether its filter asks for the notification. None for the acknowledgement.
    pub is_wanted: Option<bool>,
}

/// What did not come by its deadline.
#[derive(Clone, Copy)]
pub enum Awaited {
    Reply,
    /// A reply that only this rule of the lifecycle asks for.
    LifecycleReply(&'static Rule),
    BatchReply,
    Acknowledgement,
}

/// How an answer came to be missing for good.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dropped {
    /// The HTTP response ended without it.
    ResponseEnded,
    /// The same, for an event stream in a revision that only recommends that it carry the answer.
    StreamClosed,
    /// The same, after an event id from which a client could resume the stream.
    ClosedForResumption,
    /// The same, for a member of a batch.
    BatchIncomplete,
    ConnectionBroke,
    /// The request was written in parts, and the server took each part for a message.
    SplitLineRefused,
    /// It was lost in this manner, and now its session is gone too.
    WithSession(Manner),
}

/// Something that was seen of one HTTP request to the MCP endpoint.
#[derive(Clone, Copy)]
pub enum Http<'a> {
    /// The head of its response came. The history does not yet show what that does to the session.
    Head { status: u16, headers: &'a Headers },
    /// It is a POST in a session, and its status says whether that session is still alive.
    SessionUsed { status: u16 },
    /// Its response opens a session. `is_unique` is none for the first session.
    SessionIssued { id: &'a str, is_unique: Option<bool> },
    /// An event with this id came on its stream. `is_new` says that its session had not used the
    /// id, and `is_first` that its stream had given none.
    EventId { id: &'a str, is_new: bool, is_first: bool, has_data: bool },
    /// It resumes a stream, and a message came on it that belongs to the stream of `owner`.
    Replayed { message: &'a Message, owner: &'a Request },
    /// It is the first plain request of its session after an extra GET, and was served or not.
    AfterExtraGet { get: &'a Request, kind: ExtraGet, is_served: bool },
    /// On HTTP+SSE, its stream named this address to post to.
    Endpoint { address: &'a str, is_uri: bool },
    /// A message came on its GET stream. `is_misplaced` says that it is a response which belongs
    /// on the stream of a POST.
    OnGetStream { message: &'a Message, is_misplaced: bool },
    /// It sent no JSON-RPC request, and yet the response has this body.
    UnaskedBody(&'a Message),
    /// An error status came with a JSON-RPC error that has the request's id.
    RefusedById,
    /// This call was due a JSON-RPC error, and got only a status.
    BareStatus { call: &'a Call, status: u16 },
    /// Its response is over. `is_orderly` says that the connection did not break.
    Ended { is_orderly: bool },
    /// At its deadline, its stream was still open though every response had come.
    LeftOpen,
    /// At its deadline, its HTTP+SSE stream had not said where to post.
    NoEndpoint,
    /// At its deadline, the POST of this notification had no status.
    NoStatus(&'a Call),
    /// It was served after others had been turned away.
    Recovered,
    /// It was turned away on every try. `first` is the request that began the outage.
    StillTurnedAway { call: &'a Call, first: &'a Request },
}
