//! The links between tools as a drawing: each tool that gives a value on the left, each parameter
//! that took one on the right.

use crate::finding::LinkRow;
use crate::report::text::clip;
use crate::report::wording::counted;
use std::cmp::Reverse;

/// More would be a tangle. report.json has them all.
const MOST_LINKS: usize = 60;
/// In pixels, as in the template.
const ROW_HEIGHT: usize = 34;
const BOX_WIDTH: usize = 329;
const COLUMNS: (usize, usize) = (1, 590);
/// What fits in a box.
const LABEL_CHARS: usize = 40;

pub struct Drawing {
    pub nodes: Vec<Node>,
    pub curves: Vec<Curve>,
    pub height: usize,
    /// The links that are not drawn.
    pub omitted: usize,
}

pub struct Node {
    pub tool: String,
    /// The value that the tool gave, or the parameter that took it.
    pub member: String,
    pub left: usize,
    pub middle: usize,
}

pub struct Curve {
    pub path: String,
    pub title: String,
}

impl Drawing {
    pub fn of(all: &[LinkRow]) -> Self {
        let mut links = Vec::from_iter(all);
        links.sort_by_key(|link| Reverse(link.successes));
        links.truncate(MOST_LINKS);
        links.sort_by_key(|link| (&link.from, &link.value, &link.to, &link.parameter));
        // A source sits level with the middle of its links, so no two curves cross.
        let (mut nodes, mut curves) = (Vec::new(), Vec::new());
        for group in links.chunk_by(|a, b| (&a.from, &a.value) == (&b.from, &b.value)) {
            let start = curves.len() * ROW_HEIGHT + group.len() * ROW_HEIGHT / 2;
            nodes.push(Node::new(&group[0].from, &group[0].value, COLUMNS.0, start));
            for link in group {
                let end = curves.len() * ROW_HEIGHT + ROW_HEIGHT / 2;
                nodes.push(Node::new(&link.to, &link.parameter, COLUMNS.1, end));
                curves.push(Curve::new(link, start, end));
            }
        }
        let (height, omitted) = (links.len() * ROW_HEIGHT, all.len() - links.len());
        Self { nodes, curves, height, omitted }
    }
}

impl Node {
    fn new(tool: &str, member: &str, left: usize, middle: usize) -> Self {
        let member = clip(member, LABEL_CHARS / 2).into_owned();
        let room = LABEL_CHARS - member.chars().count() - 2;
        Self { tool: clip(tool, room).into_owned(), member, left, middle }
    }
}

impl Curve {
    fn new(link: &LinkRow, start: usize, end: usize) -> Self {
        let LinkRow { from, value, to, parameter, successes } = link;
        let (left, right) = (COLUMNS.0 + BOX_WIDTH, COLUMNS.1 - 2);
        let (bend, times) = (left.midpoint(right), counted(successes, "time"));
        Self {
            path: format!("M{left} {start}C{bend} {start} {bend} {end} {right} {end}"),
            title: format!("{to} succeeded {times} with {value} of {from} as its {parameter}"),
        }
    }
}
