use super::Cli;
use clap::CommandFactory;
use std::collections::BTreeSet;

#[test]
fn the_flags_are_consistent() {
    Cli::command().debug_assert();
}

#[test]
fn every_command_with_a_target_takes_it_after_two_dashes() {
    for command in Cli::command().get_subcommands() {
        let has = |id: &str| command.get_arguments().any(|flag| flag.get_id() == id);
        assert_eq!(has("stdio"), has("trailing_command"), "{}", command.get_name());
    }
}

#[test]
fn the_reference_has_every_command_and_only_flags_that_exist() {
    let page = include_str!("../../../docs/commands.md");
    let cli = Cli::command();
    let mut flags = BTreeSet::from(["help"]);
    for command in cli.get_subcommands() {
        assert!(page.contains(&format!("| `{}", command.get_name())), "{}", command.get_name());
        let shown = command.get_arguments().filter(|flag| !flag.is_hide_set());
        flags.extend(shown.filter_map(|flag| flag.get_long()));
    }
    let words = page.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
    let documented: BTreeSet<_> = words
        .filter_map(|word| word.strip_prefix("--"))
        .filter(|name| !["", "-"].contains(name))
        .collect();
    assert_eq!(Vec::from_iter(documented.difference(&flags)), [&""; 0]);
}
