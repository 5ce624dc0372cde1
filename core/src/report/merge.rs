//! Joins the reports of several shards into the report of one run.

use super::wording::{STATUSES, Weight};
use crate::finding::{
    ExcuseCount, Finding, LinkRow, REPORT_FORMAT, Report, RuleOutcome, Stats, Status, ToolRow,
    Verdict,
};
use mcp_lockstep_model::judgement::family;
use std::collections::{BTreeMap, BTreeSet};

/// Also gives, for each finding in order, the index of the shard that holds its repro.
pub fn merge(shards: &[Report]) -> (Report, Vec<usize>) {
    let (findings, sources) = findings(shards).into_iter().unzip();
    let mut notes = union(shards, |shard| shard.notes.clone());
    let seeds = union(shards, |shard| [shard.seed]);
    if seeds.len() > 1 {
        notes.push(format!(
            "the shards ran with different seeds, {seeds:?}, so their work may overlap"
        ));
    }
    let mut causes = union(shards, |shard| shard.incomplete.clone());
    causes.extend(missing(shards));
    let mut merged = Report {
        format: REPORT_FORMAT,
        target: union(shards, |shard| [shard.target.clone()]).join("; "),
        seed: seeds.first().copied().unwrap_or_default(),
        strict: shards.iter().any(|shard| shard.strict),
        shard: None,
        passed: false,
        stats: stats(shards),
        findings,
        rules: rules(shards),
        revisions: union(shards, |shard| shard.revisions.clone()),
        transitions: union(shards, |shard| shard.transitions.clone()),
        tools: tools(shards),
        links: links(shards),
        tools_not_called: common(shards, |shard| &shard.tools_not_called),
        stale_baseline: common(shards, |shard| &shard.stale_baseline),
        excuses: excuses(shards),
        notes,
        incomplete: (!causes.is_empty()).then(|| causes.join("; ")),
        next: None,
    };
    merged.passed = merged.exit_code() == 0;
    (merged, sources)
}

/// Names a shard that has no report, as when its machine was lost. Its share of the work must not
/// count as passed.
fn missing(shards: &[Report]) -> Option<String> {
    let present = union(shards, |shard| shard.shard);
    let mut expected = present.iter().flat_map(|&(_, of)| (1..=of).map(move |number| (number, of)));
    let (number, of) = expected.find(|shard| !present.contains(shard))?;
    Some(format!("shard {number}/{of} is missing"))
}

/// One finding for each id, with the index of its shard. Where shards share an id, it prefers the
/// one that fails the gate, then one that was reproduced, then the shortest.
fn findings(shards: &[Report]) -> Vec<(Finding, usize)> {
    let of_shard = |(index, shard): (usize, &Report)| {
        shard.findings.clone().into_iter().map(move |finding| (finding, index))
    };
    let mut all: Vec<_> = shards.iter().enumerate().flat_map(of_shard).collect();
    all.sort_by_key(|(one, _)| (Weight::of(one), one.verdict == Verdict::Unconfirmed, one.steps));
    let mut concerns: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for (finding, _) in &all {
        concerns.entry(finding.id.clone()).or_default().extend(finding.concerns.clone());
    }
    all.retain_mut(|(finding, _)| {
        concerns.remove(&finding.id).map(|all| finding.concerns = Vec::from_iter(all)).is_some()
    });
    let weaker_forms: BTreeSet<_> = all.iter().filter_map(|(one, _)| weaker_form(one)).collect();
    all.retain(|(finding, _)| !weaker_forms.contains(&finding.id));
    all.sort_by(|(a, _), (b, _)| (a.level, &a.id).cmp(&(b.level, &b.id)));
    all
}

/// The id that the same bug has in a shard that saw it only after illegal input, where it falls
/// under a weaker rule.
fn weaker_form(finding: &Finding) -> Option<String> {
    let family = family(&finding.rule);
    let digits = finding.id.strip_prefix(&finding.rule)?;
    let is_stronger = family != finding.rule && finding.verdict != Verdict::Unconfirmed;
    is_stronger.then(|| format!("{family}{digits}"))
}

fn rules(shards: &[Report]) -> Vec<RuleOutcome> {
    // A rule that one shard could not check in full has not held for the whole run.
    let excuses = excuses(shards);
    let rank = |rule: &RuleOutcome| {
        let is_cut_short = excuses.iter().any(|it| rule.reason.as_ref() == Some(&it.reason));
        let status = if is_cut_short { Status::Held } else { rule.status };
        (STATUSES.iter().position(|one| *one == status), !is_cut_short)
    };
    let mut merged: BTreeMap<&str, RuleOutcome> = BTreeMap::new();
    for rule in shards.iter().flat_map(|shard| &shard.rules) {
        let known =
            merged.entry(&rule.id).or_insert_with(|| RuleOutcome { times: 0, ..rule.clone() });
        known.times = known.times.saturating_add(rule.times);
        if rank(rule) < rank(known) {
            (known.status, known.reason) = (rule.status, rule.reason.clone());
        }
    }
    merged.into_values().collect()
}

/// For each parameter, the link that worked most often in any one shard.
fn links(shards: &[Report]) -> Vec<LinkRow> {
    let mut rows: Vec<_> = shards.iter().flat_map(|shard| &shard.links).collect();
    rows.sort_by_key(|row| row.successes);
    let best = BTreeMap::from_iter(rows.into_iter().map(|row| ((&row.to, &row.parameter), row)));
    best.into_values().cloned().collect()
}

/// The commonest error is that of the shard in which the tool failed most.
fn tools(shards: &[Report]) -> Vec<ToolRow> {
    let mut rows: Vec<_> = shards.iter().flat_map(|shard| &shard.tools).collect();
    rows.sort_by_key(|row| std::cmp::Reverse(row.calls.saturating_sub(row.succeeded)));
    let mut merged: BTreeMap<&str, ToolRow> = BTreeMap::new();
    for row in rows {
        let sum =
            merged.entry(&row.name).or_insert(ToolRow { calls: 0, succeeded: 0, ..row.clone() });
        sum.calls = sum.calls.saturating_add(row.calls);
        sum.succeeded = sum.succeeded.saturating_add(row.succeeded);
    }
    merged.into_values().collect()
}

fn excuses(shards: &[Report]) -> Vec<ExcuseCount> {
    let mut merged: BTreeMap<&str, ExcuseCount> = BTreeMap::new();
    for excuse in shards.iter().flat_map(|shard| &shard.excuses) {
        let sum = merged.entry(&excuse.key).or_insert(ExcuseCount { times: 0, ..excuse.clone() });
        sum.times = sum.times.saturating_add(excuse.times);
    }
    merged.into_values().collect()
}

/// Shards run side by side, so the time is the longest of theirs.
fn stats(shards: &[Report]) -> Stats {
    shards.iter().fold(Stats::default(), |sum, Report { stats, .. }| Stats {
        cases: sum.cases.saturating_add(stats.cases),
        messages: sum.messages.saturating_add(stats.messages),
        server_starts: sum.server_starts.saturating_add(stats.server_starts),
        seconds: sum.seconds.max(stats.seconds),
    })
}

fn union<I: IntoIterator<Item: Ord>>(
    shards: &[Report],
    part: impl Fn(&Report) -> I,
) -> Vec<I::Item> {
    Vec::from_iter(shards.iter().flat_map(part).collect::<BTreeSet<_>>())
}

/// The items that every shard lists.
fn common<T: Clone + PartialEq>(shards: &[Report], part: impl Fn(&Report) -> &Vec<T>) -> Vec<T> {
    let Some((first, rest)) = shards.split_first() else {
        return Vec::new();
    };
    let everywhere = |item: &&T| rest.iter().all(|shard| part(shard).contains(item));
    part(first).iter().filter(everywhere).cloned().collect()
}
