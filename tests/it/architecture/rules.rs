//! What each crate may import, and the check of one crate against that.

use super::imports::{Graph, Imports, display};
use super::source::{self, Modules};
use std::path::Path;

const PREFIX: &str = "mcp-lockstep-";
/// Crates that do I/O or run an event loop, and those whose names start with theirs.
const RUNTIMES: &[&str] = &["tokio", "hyper", "mio"];
const IO_AND_CLOCKS: &[&str] = &[
    "std::env",
    "std::fs",
    "std::io::stderr",
    "std::io::stdin",
    "std::io::stdout",
    "std::net::TcpListener",
    "std::net::TcpStream",
    "std::net::ToSocketAddrs",
    "std::net::UdpSocket",
    "std::os",
    "std::process",
    "std::thread",
    "std::time::Instant",
    "std::time::SystemTime",
    "std::time::UNIX_EPOCH",
    "dbg",
    "eprint",
    "eprintln",
    "print",
    "println",
];

#[derive(Clone, Copy)]
pub struct Rules {
    /// The crate's folder in the repository.
    pub folder: &'static str,
    /// The other crates of the workspace that it may depend on.
    may_use: &'static [&'static str],
    banned_crates: &'static [&'static str],
    banned_paths: &'static [&'static str],
    /// Top-level modules, lowest first. None may import a later one, even by way of others.
    layers: &'static [&'static str],
    /// A top-level module whose children may not import each other.
    independent: Option<&'static str>,
}

pub const CRATES: [Rules; 6] = [SPEC, MODEL, CORE, ENGINE, SPECIMEN, ROOT];

pub const ROOT: Rules = Rules {
    folder: ".",
    may_use: &["spec", "model", "core", "engine", "specimen"],
    banned_crates: &[],
    banned_paths: &[],
    layers: &[],
    independent: None,
};
pub const SPEC: Rules = Rules { folder: "spec", may_use: &[], banned_crates: RUNTIMES, ..ROOT };
pub const MODEL: Rules = Rules {
    folder: "model",
    may_use: &["spec"],
    banned_crates: RUNTIMES,
    banned_paths: IO_AND_CLOCKS,
    layers: &["wire", "tracker", "features", "monitor"],
    independent: Some("features"),
};
pub const CORE: Rules =
    Rules { folder: "core", may_use: &["spec", "model"], banned_crates: RUNTIMES, ..ROOT };
pub const ENGINE: Rules = Rules {
    folder: "engine",
    may_use: &["spec", "model", "core"],
    layers: &["transport", "target", "runner", "property", "confirm", "campaign"],
    ..ROOT
};
/// The specimen tests the model, so a mistake that they shared would go unseen.
pub const SPECIMEN: Rules = Rules { folder: "specimen", may_use: &["spec"], ..ROOT };

impl Rules {
    /// Describes each way in which the crate in this folder breaks the rules.
    pub fn check(&self, folder: &Path) -> Vec<String> {
        let mut problems = self.check_dependencies(folder);
        let roots = ["src/lib.rs", "src/main.rs"].map(|root| folder.join(root));
        assert!(roots[0].exists(), "there is no {}", roots[0].display());
        for root in roots.iter().filter(|root| root.exists()) {
            let modules = source::read(root);
            let imports = Imports::of(&modules);
            problems.extend(check_attributes_and_files(&modules, folder));
            problems.extend(self.check_paths(&imports));
            problems.extend(self.check_layers(&modules, &imports));
            for (parent, graph) in &imports.graphs {
                problems.extend(circles(graph));
                if self.independent.is_some_and(|name| *parent == [name]) {
                    problems.extend(sibling_imports(graph, &modules, parent));
                }
            }
        }
        problems
    }

    fn check_dependencies(&self, folder: &Path) -> Vec<String> {
        let manifest = std::fs::read_to_string(folder.join("Cargo.toml")).unwrap();
        let manifest: toml::Value = toml::from_str(&manifest).unwrap();
        let targets = manifest.get("target").and_then(toml::Value::as_table);
        let sections = targets.into_iter().flat_map(|it| it.values()).chain([&manifest]);
        let tables = sections.flat_map(|it| [it.get("dependencies"), it.get("build-dependencies")]);
        let entries = tables.flatten().filter_map(toml::Value::as_table).flatten();
        let names = entries.map(|(name, entry)| {
            entry.get("package").and_then(toml::Value::as_str).unwrap_or(name.as_str())
        });
        let is_banned = |name: &&str| match name.strip_prefix(PREFIX) {
            Some(ours) => !self.may_use.contains(&ours),
            None => self.banned_crates.iter().any(|banned| name.starts_with(banned)),
        };
        names.filter(is_banned).map(|name| format!("it depends on {name}")).collect()
    }

    fn check_paths(&self, imports: &Imports) -> Vec<String> {
        let banned = imports.external.iter().filter_map(|(module, path)| {
            let path = path.join("::") + "::";
            let banned =
                self.banned_paths.iter().find(|it| path.starts_with(&format!("{it}::")))?;
            Some(format!("I/O or a clock: {} uses {banned}", display(module)))
        });
        let mut banned: Vec<_> = banned.collect();
        banned.dedup();
        banned
    }

    fn check_layers(&self, modules: &Modules, imports: &Imports) -> Vec<String> {
        let mut problems = Vec::new();
        for (index, lower) in self.layers.iter().enumerate() {
            if !modules.contains_key(&vec![(*lower).to_owned()]) {
                problems.push(format!("the layer {lower} does not exist"));
            }
            for higher in &self.layers[index + 1..] {
                let chain = imports.graphs.get(&Vec::new()).and_then(|it| it.chain(lower, higher));
                let what = format!("{lower} imports the higher layer {higher}");
                problems.extend(chain.map(|chain| explained(&what, &chain)));
            }
        }
        problems
    }
}

fn check_attributes_and_files(modules: &Modules, folder: &Path) -> Vec<String> {
    let folder = folder.canonicalize().unwrap();
    let mut problems = Vec::new();
    for (path, module) in modules {
        if module.has_doc_hidden {
            problems.push(format!("{} has #[doc(hidden)]", display(path)));
        }
        for file in module.embedded.iter().map(|file| file.canonicalize().unwrap()) {
            // `cargo package` takes only the files whose nearest manifest is the crate's own.
            if file.ancestors().find(|it| it.join("Cargo.toml").exists()) != Some(&folder) {
                let name = file.file_name().unwrap().display();
                problems.push(format!("{} embeds {name} from outside its crate", display(path)));
            }
        }
    }
    problems
}

/// The shortest circle through each child, unless that child is in one that is already listed.
fn circles(graph: &Graph) -> Vec<String> {
    let mut listed = Vec::new();
    let mut circles = Vec::new();
    for one in graph.modules() {
        let round_trips = graph.modules().filter(|other| *other != one).filter_map(|other| {
            Some((other, [graph.chain(one, other)?, graph.chain(other, one)?].concat()))
        });
        if !listed.contains(&one)
            && let Some((other, chain)) = round_trips.min_by_key(|(_, chain)| chain.len())
        {
            listed.push(other);
            circles.push(explained(&format!("{one} and {other} are in a circle"), &chain));
        }
    }
    circles
}

fn sibling_imports(graph: &Graph, modules: &Modules, parent: &[String]) -> Vec<String> {
    let paths = modules.keys().filter_map(|path| path.split_last());
    let children: Vec<_> = paths.filter(|(_, its)| *its == parent).map(|(name, _)| name).collect();
    let pairs = children.iter().flat_map(|one| children.iter().map(move |other| (one, other)));
    let imports = pairs.filter(|(one, other)| one != other).filter_map(|(one, other)| {
        let what = format!("the feature {one} imports the feature {other}");
        Some(explained(&what, &graph.chain(one, other)?))
    });
    imports.collect()
}

fn explained(what: &str, chain: &[String]) -> String {
    format!("{what}:\n    {}", chain.join("\n    "))
}
