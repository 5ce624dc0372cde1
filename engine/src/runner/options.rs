//! How one script is run: its timeouts, and how the client behaves.

use mcp_lockstep_model::Facts;
use std::sync::Arc;
use std::time::Duration;

#[derive(Clone, Debug)]
pub struct RunOptions {
    pub facts: Arc<Facts>,
    /// How long to wait for an answer, counted from when the server has started.
    pub timeout: Duration,
    /// The same for a tool call, a prompt or a resource, which run the server author's code.
    pub call_timeout: Duration,
    /// How long a patient client waits for a tool call, a prompt or a resource.
    pub hang_timeout: Duration,
    /// How long a server on stdio may take to begin reading.
    pub startup: Duration,
    /// If we start the server, use a process that no other script has used.
    pub fresh: bool,
    /// Waits a moment after each malformed message on stdio, so that an error with no id is known
    /// to be that message's. A script does so anyway up to the last error that it expects.
    pub hears_refusals: bool,
    /// Puts the files of the process's fixture into the trace.
    pub reads_fixture: bool,
    pub client: Client,
}

/// How the client goes about a script. The default is as fast as the server allows.
#[derive(Clone, Copy, Debug, Default)]
pub struct Client {
    /// Waits `hang_timeout` for the author's code, where it would wait `call_timeout`.
    pub is_patient: bool,
    /// Ends the case when a tool call, a prompt or a resource misses its deadline.
    pub stops_at_hang: bool,
    /// Unless it is zero, sends one step at a time and pauses this long before each.
    pub pace: Duration,
    /// Waits this long before it starts the server.
    pub pause_before_starting: Duration,
    /// Unless it is zero, waits for every answer and then this long before the last step.
    pub pause_before_last: Duration,
    /// The same before each run of steps that are marked `observe`.
    pub pause_before_observing: Duration,
    /// If it is set, a call that fails is made once more after this long, in case the server was
    /// only busy.
    pub pause_before_repeating: Option<Duration>,
    /// Keeps stdin and streams open this long after the last answer, for a death or a notification
    /// that comes just after it.
    pub pause_before_closing: Duration,
    /// When memory runs short, long strings in answers that have been judged may be truncated.
    pub may_abridge: bool,
}

impl Client {
    /// Long enough for a busy server to take a call again.
    pub const PAUSE_WHEN_BUSY: Duration = Duration::from_millis(200);

    /// The next slower pace to try, after a server rate-limited us at this one.
    pub fn pace_below(too_fast: Duration) -> Option<Duration> {
        [25, 250].map(Duration::from_millis).into_iter().find(|pace| *pace > too_fast)
    }
}
