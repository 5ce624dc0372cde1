//! The excuses that several parts of the model grant.

use crate::verdicts::Excuse;

pub const DECLINED: Excuse = Excuse {
    key: "declined",
    reason: "The server declined a request with an error code of its own, as it may when it is \
             busy or denies access.",
};
pub const GENERAL_CODE: Excuse = Excuse {
    key: "general-error-code",
    reason: "The server gave the same error code to a faultless request, so that code says nothing \
             about other requests.",
};
pub const INEXACT: Excuse = Excuse {
    key: "inexact-message",
    reason: "A message was too deep, or held text or numbers that cannot be read exactly, so its \
             values were not checked.",
};

pub const OTHER_FLAW: Excuse = Excuse {
    key: "refused-for-another-flaw",
    reason: "A request had more than one flaw, and the server may check them in any order.",
};

pub const NO_CURRENT_LISTING: Excuse = Excuse {
    key: "no-current-listing",
    reason: "No complete and current listing showed whether the server has the tool, prompt or \
             resource that a request named.",
};

pub const UNATTRIBUTED: Excuse = Excuse {
    key: "notification-unattributed",
    reason: "A notification may belong to input of ours that was malformed or ambiguous, so it was \
             not judged.",
};

pub const NO_REVISION: Excuse = Excuse {
    key: "no-revision-agreed",
    reason: "The server sent a request or a notification while no revision was agreed, so its \
             content was not checked.",
};
