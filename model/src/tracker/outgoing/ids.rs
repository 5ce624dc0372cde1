//! Ids that are used twice, and the requests that a cancellation reaches.

use crate::tracker::state::{Call, History, Kind, Oddity, Wait};
use crate::wire::Id;

pub fn track(history: &mut History, call: &mut Call, index: usize) {
    let Some(id) = &call.id else { return };
    let channel = &mut history.channels[call.channel];
    if !channel.cancelled_ahead.is_empty() && channel.cancelled_ahead.contains(&id.bare()) {
        call.cancelled = true;
        call.wait = Wait::Abandoned;
    }
    let twins = id.twin().and_then(|twin| channel.by_id.get(&twin));
    if let Some(twin) =
        twins.and_then(|users| users.last()).filter(|twin| channel.open.contains(twin))
    {
        // A server that confuses the two is reported for that, not for what the swapped replies hold.
        call.ambiguous = true;
        history.calls[*twin].ambiguous = true;
    }
    let users = channel.by_id.entry(id.clone()).or_default();
    let previous = users.last().copied();
    users.push(index);
    let Some(previous) = previous.filter(|_| id.is_valid()) else {
        return;
    };
    let earlier = &mut history.calls[previous];
    if channel.open.contains(&previous) || earlier.oddities.contains(&Oddity::IdInFlight) {
        call.fault(Oddity::IdInFlight);
        for twin in [call, earlier] {
            twin.wait = Wait::Abandoned;
            twin.ambiguous = true;
            twin.revision = None;
        }
    } else if !call.is_modern() && channel.kind != Kind::Sessionless {
        // A refused attempt is commonly retried under the same id, before any session exists.
        if !earlier.phases.may_be_unopened()
            || earlier.reply().is_some_and(|reply| reply.get("result").is_some())
        {
            call.fault(Oddity::IdUsedBefore);
            call.ambiguous |= !call.input.is_initialize();
            call.wait = if call.wait == Wait::Owed { Wait::Hoped } else { call.wait };
        }
    }
}

pub fn cancel(history: &mut History, notice: &mut Call) {
    let Some(id) = notice.params().get("requestId").map(Id::of) else {
        return;
    };
    let channel = &mut history.channels[notice.channel];
    let latest = |id: &Id| channel.by_id.get(id)?.last().copied();
    let exact = latest(&id);
    let twin = id.twin();
    for index in exact.into_iter().chain(twin.as_ref().and_then(latest)) {
        let call = &mut history.calls[index];
        if !channel.open.contains(&index) {
            continue;
        } else if call.id.as_ref().is_some_and(|own| own.bare() == id.bare()) {
            (call.cancelled, call.wait) = (true, Wait::Abandoned);
        } else if call.wait == Wait::Owed {
            (call.look_alike_cancelled, call.wait) = (true, Wait::Hoped);
        }
    }
    match exact.map(|index| &history.calls[index]) {
        Some(target) if target.input.is_initialize() => notice.fault(Oddity::Cancellation),
        // A server cannot tell a late cancellation from one that crossed its reply.
        Some(_) => notice.oddities.push(Oddity::Cancellation),
        None => {
            channel.cancelled_ahead.insert(id.bare());
            notice.fault(Oddity::Cancellation);
        }
    }
}
