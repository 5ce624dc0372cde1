//! Resolves each path to what it names, and builds the graph of imports among a module's children.
//!
//! A method call names no path, so it adds no import beyond that of the type.

use super::source::{Modules, Segments};
use std::collections::{BTreeMap, BTreeSet, VecDeque};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Module(Segments),
    /// An item, after the module that defines it.
    Item(Segments, String),
    /// A path into another crate, or a name from the prelude.
    External(Segments),
}

/// A child of a module: a module below it, or an item of its own.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Node {
    Module(String),
    Item(String),
}

/// The imports among one module's children. Each has one path as an example.
#[derive(Default)]
pub struct Graph(BTreeMap<Node, BTreeMap<Node, String>>);

pub struct Imports {
    /// By the path of the parent module.
    pub graphs: BTreeMap<Segments, Graph>,
    /// Each path into another crate, after the module that mentions it.
    pub external: BTreeSet<(Segments, Segments)>,
}

impl Imports {
    pub fn of(modules: &Modules) -> Self {
        let mut imports = Self { graphs: BTreeMap::new(), external: BTreeSet::new() };
        for (from, module) in modules {
            for (item, path) in &module.mentions {
                let mut resolver = Resolver { modules, via: Vec::new(), pending: Vec::new() };
                let target = resolver.path(from, path, false);
                let example = format!("{} uses {}", display(from), path.join("::"));
                // A module that re-exports the item is imported too.
                let via = resolver.via.into_iter().map(Target::Module);
                for target in via.chain([target]) {
                    imports.add(from, item, target, &example);
                }
            }
        }
        imports
    }

    /// Adds an edge to the graph of the lowest module that holds both ends.
    fn add(&mut self, from: &Segments, item: &str, target: Target, example: &str) {
        let (to, to_item) = match target {
            Target::External(path) => {
                self.external.insert((from.clone(), path));
                return;
            }
            Target::Module(module) => (module, None),
            Target::Item(module, name) => (module, Some(Node::Item(name))),
        };
        let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
        let child = |path: &Segments| path.get(shared).cloned().map(Node::Module);
        let source = child(from).unwrap_or(Node::Item(item.to_owned()));
        if let Some(target) = child(&to).or(to_item) {
            let graph = self.graphs.entry(from[..shared].to_vec()).or_default();
            graph.0.entry(source).or_default().entry(target).or_insert(example.to_owned());
        }
    }
}

impl Graph {
    /// The child modules that import anything.
    pub fn modules(&self) -> impl Iterator<Item = &str> {
        self.0.keys().filter_map(|node| match node {
            Node::Module(name) => Some(name.as_str()),
            Node::Item(_) => None,
        })
    }

    /// The shortest chain of imports from one child module to another. It may pass through the
    /// parent's own items, which is how a parent can hide a circle between its children.
    pub fn chain(&self, from: &str, to: &str) -> Option<Vec<String>> {
        let (start, goal) = (Node::Module(from.to_owned()), Node::Module(to.to_owned()));
        let mut seen = BTreeSet::from([&start]);
        let mut queue = VecDeque::from([(&start, Vec::new())]);
        while let Some((node, chain)) = queue.pop_front() {
            for (next, example) in self.0.get(node).into_iter().flatten() {
                let step = match node {
                    Node::Module(_) => example.clone(),
                    Node::Item(name) => format!("{example} in {name}"),
                };
                let chain = [&chain[..], &[step]].concat();
                if *next == goal {
                    return Some(chain);
                } else if seen.insert(next) {
                    queue.push_back((next, chain));
                }
            }
        }
        None
    }
}

pub fn display(module: &Segments) -> String {
    ["crate".to_owned()].iter().chain(module).cloned().collect::<Vec<_>>().join("::")
}

struct Resolver<'a> {
    modules: &'a Modules,
    /// The modules whose `use` was followed.
    via: Vec<Segments>,
    /// The lookups under way, since globs may refer to each other.
    pending: Vec<(Segments, String, bool)>,
}

impl Resolver<'_> {
    /// A module and a function may share a name. `wants_module` says which the last segment means.
    fn path(&mut self, from: &Segments, path: &[String], wants_module: bool) -> Target {
        let mut module = from.clone();
        for (index, name) in path.iter().enumerate() {
            let rest = &path[index + 1..];
            let found = match name.as_str() {
                "crate" => Some(Target::Module(Vec::new())),
                "self" => Some(Target::Module(module.clone())),
                "super" => module.split_last().map(|(_, parent)| Target::Module(parent.to_vec())),
                _ => self.name(&module, name, wants_module || !rest.is_empty()),
            };
            match found {
                Some(Target::Module(next)) => module = next,
                Some(Target::External(start)) => return Target::External([&start, rest].concat()),
                Some(item) => return item,
                None if index == 0 => return Target::External(path.to_vec()),
                // A macro made it.
                None => return Target::Item(module, name.clone()),
            }
        }
        Target::Module(module)
    }

    fn name(&mut self, path: &Segments, name: &str, wants_module: bool) -> Option<Target> {
        let key = (path.clone(), name.to_owned(), wants_module);
        if self.pending.contains(&key) {
            return None;
        }
        self.pending.push(key);
        let found = self.look_up(path, name, wants_module);
        self.pending.pop();
        found
    }

    fn look_up(&mut self, path: &Segments, name: &str, wants_module: bool) -> Option<Target> {
        let module = &self.modules[path];
        let child = [path.clone(), vec![name.to_owned()]].concat();
        let child = self.modules.contains_key(&child).then_some(Target::Module(child));
        if child.is_some() && wants_module {
            return child;
        }
        let is_function = name.starts_with(char::is_lowercase);
        if module.defined.contains(name) && !(wants_module && is_function) {
            return Some(Target::Item(path.clone(), name.to_owned()));
        }
        if let Some((_, source)) = module.imported.iter().find(|(bound, _)| bound == name) {
            self.via.push(path.clone());
            return Some(self.path(path, source, wants_module));
        }
        child.or_else(|| {
            module.globs.iter().find_map(|glob| {
                let before = self.via.len();
                let found = match self.path(path, glob, true) {
                    Target::Module(source) => self.name(&source, name, wants_module),
                    _ => None,
                };
                match found {
                    Some(_) => self.via.push(path.clone()),
                    None => self.via.truncate(before),
                }
                found
            })
        })
    }
}
