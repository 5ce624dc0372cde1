//! The lifecycle table as a diagram: a row for each phase, joined by arcs.

use mcp_lockstep_model::lifecycle::{Phase, TABLE};
use std::collections::{BTreeMap, BTreeSet};

/// In pixels. The page's style gives the rows beside the drawing the same height.
const ROW_HEIGHT: usize = 84;
const NODE_LEFT: usize = 110;
const ARC_REACH: usize = 30;

pub struct Diagram {
    pub rows: Vec<Row>,
    pub arcs: Vec<Arc>,
    pub height: usize,
    pub covered: usize,
    pub total: usize,
}

pub struct Row {
    pub phase: String,
    pub middle: usize,
    pub reached: bool,
    /// The transitions that leave the phase, and whether the run took each.
    pub inputs: Vec<(String, bool)>,
}

pub struct Arc {
    pub path: String,
    pub covered: bool,
}

impl Diagram {
    pub fn covering(taken: &[usize]) -> Self {
        let phases =
            Vec::from_iter(BTreeSet::from_iter(TABLE.iter().flat_map(|row| [row.from, row.to])));
        let place = |phase: Phase| phases.partition_point(|other| *other < phase);
        let mut rows: Vec<_> = phases.iter().enumerate().map(Row::empty).collect();
        let mut moves: BTreeMap<_, bool> = BTreeMap::new();
        for (index, transition) in TABLE.iter().enumerate() {
            let (from, to, covered) =
                (place(transition.from), place(transition.to), taken.contains(&index));
            let mut label = format!("{:?}", transition.input);
            if from != to {
                label += &format!(" → {:?}", transition.to);
                *moves.entry((from, to)).or_default() |= covered;
            }
            rows[from].inputs.push((label, covered));
            rows[from].reached |= covered;
            rows[to].reached |= covered;
        }
        let arc = |((from, to), covered)| Arc { path: path(from, to), covered };
        Self {
            height: rows.len() * ROW_HEIGHT,
            rows,
            arcs: moves.into_iter().map(arc).collect(),
            covered: (0..TABLE.len()).filter(|index| taken.contains(index)).count(),
            total: TABLE.len(),
        }
    }
}

impl Row {
    fn empty((index, phase): (usize, &Phase)) -> Self {
        Self {
            phase: format!("{phase:?}"),
            middle: middle(index),
            reached: false,
            inputs: Vec::new(),
        }
    }
}

fn middle(row: usize) -> usize {
    row * ROW_HEIGHT + ROW_HEIGHT / 2
}

/// An arc to the next row goes straight down. Any other curves out to the left, and further out the
/// more rows it spans.
fn path(from: usize, to: usize) -> String {
    let (start, end) = (middle(from), middle(to));
    if to == from + 1 {
        return format!("M{} {}V{}", NODE_LEFT + 55, start + 18, end - 20);
    }
    let swing = NODE_LEFT.saturating_sub(ARC_REACH * (from.abs_diff(to) + 1));
    let (start, end) = (start + 7, end - 7);
    format!("M{NODE_LEFT} {start}C{swing} {start} {swing} {end} {} {end}", NODE_LEFT - 2)
}
