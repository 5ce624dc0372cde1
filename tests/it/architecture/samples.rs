//! Small crates that show the check to catch each mistake, and to accept what is allowed.

use super::rules::{CORE, ENGINE, MODEL, ROOT, Rules, SPEC, SPECIMEN};
use crate::support::Sandbox;

/// The first line of each problem in a crate with these files.
fn problems(rules: Rules, files: &[(&str, &str)]) -> Vec<String> {
    let sandbox = Sandbox::new();
    for (name, text) in [("Cargo.toml", ""), ("src/lib.rs", "")].iter().chain(files) {
        sandbox.write(&format!("crate/{name}"), text);
    }
    let problems = rules.check(&sandbox.path("crate"));
    problems.iter().map(|it| it.lines().next().unwrap().trim_end_matches(':').to_owned()).collect()
}

fn in_library(code: &str) -> Vec<String> {
    problems(ROOT, &[("src/lib.rs", code)])
}

/// A model with all its layers, in which `module` holds `code`.
fn in_model(module: &str, code: &str) -> Vec<String> {
    let lib =
        "mod wire; mod tracker; mod features; mod monitor; mod util; pub use monitor::Monitor;";
    let files = [
        ("src/lib.rs", lib),
        ("src/wire.rs", ""),
        ("src/tracker.rs", ""),
        ("src/features/mod.rs", "mod ping; mod tools; pub use tools::Tools; pub trait Feature {}"),
        ("src/features/ping.rs", ""),
        ("src/features/tools.rs", "pub struct Tools;"),
        ("src/monitor.rs", "pub struct Monitor;"),
        ("src/util.rs", "pub fn help(_: crate::Monitor) {}"),
        (&format!("src/{module}.rs"), code),
    ];
    problems(MODEL, &files)
}

const NONE: [&str; 0] = [];

#[test]
fn a_dependency_against_the_order_of_crates_is_caught() {
    let with = |rules, manifest: &str| {
        let mut problems = problems(rules, &[("Cargo.toml", manifest)]);
        problems.retain(|problem| !problem.starts_with("the layer"));
        problems
    };
    for (rules, name) in [
        (SPEC, "mcp-lockstep-model"),
        (MODEL, "mcp-lockstep-core"),
        (CORE, "mcp-lockstep-engine"),
        (ENGINE, "mcp-lockstep-specimen"),
        (SPECIMEN, "mcp-lockstep-model"),
        (MODEL, "tokio"),
        (CORE, "tokio"),
        (CORE, "tokio-util"),
    ] {
        let expected = [format!("it depends on {name}")];
        assert_eq!(with(rules, &format!("[dependencies]\n{name}.workspace = true")), expected);
        let renamed = format!("[target.'cfg(unix)'.dependencies]\nx = {{ package = '{name}' }}");
        assert_eq!(with(rules, &renamed), expected);
    }
    assert_eq!(with(CORE, "[dependencies]\nmcp-lockstep-model = '1'\nserde = '1'"), NONE);
}

#[test]
fn io_or_a_clock_in_the_model_is_caught() {
    for (code, banned) in [
        ("use std::{fmt, fs::File};", "std::fs"),
        ("use std::time as t; fn f() { t::Instant::now(); }", "std::time::Instant"),
        ("fn f() { assert!(std::env::var(\"A\").is_ok()); }", "std::env"),
        ("fn f() { println!(); }", "println"),
    ] {
        assert_eq!(in_model("wire", code), [format!("I/O or a clock: crate::wire uses {banned}")]);
    }
    assert_eq!(in_model("wire", "use std::{net::IpAddr, time::Duration};"), NONE);
    assert_eq!(in_model("wire", "#[cfg(test)] mod tests { use std::fs; }"), NONE);
}

#[test]
fn an_import_of_a_higher_layer_is_caught() {
    for code in [
        "use crate::monitor::Monitor;",
        "use super::Monitor;",
        "use crate::*; fn f(_: Monitor) {}",
        "fn f() { let _ = vec![crate::Monitor]; }",
        "use crate::util::help;",
    ] {
        assert_eq!(
            in_model("tracker", code),
            ["tracker imports the higher layer monitor"],
            "{code}"
        );
    }
    assert_eq!(in_model("tracker", "use crate::wire; use crate::*;"), NONE);
}

#[test]
fn the_engine_has_its_layers_in_order() {
    let code = "mod transport {} mod target {} mod runner { use crate::confirm; } mod confirm {}
        mod campaign { use crate::runner; }";
    assert_eq!(
        problems(ENGINE, &[("src/lib.rs", code)]),
        ["runner imports the higher layer confirm", "the layer property does not exist"]
    );
}

#[test]
fn a_feature_that_imports_another_is_caught() {
    for code in
        ["use super::tools::Tools;", "use super::Tools;", "type T = crate::features::Tools;"]
    {
        assert_eq!(in_model("features/ping", code), ["the feature ping imports the feature tools"]);
    }
    assert_eq!(in_model("features/ping", "use super::Feature; use crate::tracker;"), NONE);
}

#[test]
fn a_circle_is_caught_at_any_depth() {
    for code in [
        "mod a { use crate::b; } mod b { use super::a; }",
        "mod x { mod y { mod a { use super::b::B; } mod b { pub struct B(crate::x::y::a::A); } } }",
        "mod a { mod deep { fn f() { crate::b::g() } } } mod b { mod deep { use crate::a::deep; } }",
        "mod a { use crate::b; } mod b { use crate::c; } mod c { use crate::a; }",
        // Through a renamed re-export, and through a function that has its module's name.
        "pub use b::B as C; mod a { use crate::C; } mod b { pub struct B; use crate::a; }",
        "pub use b::b; mod a { use crate::b; } mod b { pub fn b() { crate::a::f() } }",
        // Through a type of the parent.
        "struct P; impl P { fn f() { a::f(); b::f(); } } mod a { use super::P; } mod b { use super::P; }",
    ] {
        assert_eq!(in_library(code)[..1], ["a and b are in a circle"], "{code}");
    }
}

#[test]
fn a_one_way_order_is_no_circle() {
    for code in [
        "mod a { use crate::b; use crate::c; } mod b { use crate::c; } mod c {}",
        "struct P; fn run() { a::f(); b::f(); } mod a { use super::P; } mod b { use super::{P, a}; }",
        "mod a { use crate::b; } mod b { #[cfg(test)] mod tests { use crate::a; } }",
        "mod a { use crate::b; } mod b { use super::*; fn f(a: u8) -> u8 { a } }",
    ] {
        assert_eq!(in_library(code), NONE, "{code}");
    }
}

#[test]
fn the_binary_is_checked_too() {
    let main = "mod a { use crate::b; } mod b { use crate::a; }";
    assert_eq!(problems(ROOT, &[("src/main.rs", main)]), ["a and b are in a circle"]);
}

#[test]
fn doc_hidden_is_caught() {
    for code in [
        "#[doc(hidden)] pub mod a {}",
        "#![doc(hidden)]",
        "#[doc(hidden)] pub use std::fmt;",
        "pub struct A; impl A { #[cfg_attr(unix, doc(hidden))] pub fn f() {} }",
    ] {
        assert_eq!(in_library(code), ["crate has #[doc(hidden)]"], "{code}");
    }
    assert_eq!(in_library("/// Not hidden.\npub struct A;"), NONE);
}

#[test]
fn a_file_from_outside_the_crate_is_caught() {
    let embedding = |code: &str| {
        let files = [("../other/a.rs", ""), ("own/a.rs", ""), ("member/a.rs", "")];
        let member = [("member/Cargo.toml", ""), ("src/lib.rs", code)];
        problems(ROOT, &[&files[..], &member].concat())
    };
    let expected = ["crate embeds a.rs from outside its crate"];
    assert_eq!(embedding(r#"const A: &str = include_str!("../../other/a.rs");"#), expected);
    assert_eq!(embedding(r#"#[path = "../member/a.rs"] mod a;"#), expected);
    assert_eq!(embedding(r#"const A: &str = include_str!("../own/a.rs");"#), NONE);
}
