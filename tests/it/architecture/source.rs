//! Reads a crate's modules, and the paths that each item mentions. Test code is left out.

use proc_macro2::{Spacing, TokenStream, TokenTree};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use syn::visit::{self, Visit};
use syn::{Attribute, Expr, Item, Lit, Meta, UseTree};

/// The segments of a path: as written in the code, or from the crate's root.
pub type Segments = Vec<String>;
/// A crate's modules, by their path from its root.
pub type Modules = BTreeMap<Segments, Module>;

#[derive(Default)]
pub struct Module {
    /// The types, functions and constants that it defines.
    pub defined: BTreeSet<String>,
    /// The names that `use` brings in, each with its path.
    pub imported: Vec<(String, Segments)>,
    /// The paths of its `use path::*`.
    pub globs: Vec<Segments>,
    /// Each path that is mentioned, after the name of the item that mentions it. An `impl` goes by
    /// the name of its type.
    pub mentions: BTreeSet<(String, Segments)>,
    /// The files that it names with `include_str!` and its like, or with `#[path]`.
    pub embedded: Vec<PathBuf>,
    pub has_doc_hidden: bool,
}

/// `root` is the crate's `lib.rs` or `main.rs`.
pub fn read(root: &Path) -> Modules {
    let mut modules = Modules::new();
    read_file(root, root.parent().unwrap(), Vec::new(), &mut modules);
    modules
}

/// `folder` holds the files of the module's children.
fn read_file(file: &Path, folder: &Path, path: Segments, modules: &mut Modules) {
    let fail = |cause: &dyn std::fmt::Display| -> ! { panic!("{}: {cause}", file.display()) };
    let text = std::fs::read_to_string(file).unwrap_or_else(|cause| fail(&cause));
    let parsed = syn::parse_file(&text).unwrap_or_else(|cause| fail(&cause));
    read_items(&parsed.items, file, folder, &path, modules);
    modules.get_mut(&path).unwrap().has_doc_hidden |= parsed.attrs.iter().any(is_doc_hidden);
}

fn read_items(items: &[Item], file: &Path, folder: &Path, path: &Segments, modules: &mut Modules) {
    let mut module = Module::default();
    let beside = file.parent().unwrap();
    for item in items {
        let Item::Mod(child) = item else {
            add_item(item, beside, &mut module);
            continue;
        };
        if child.attrs.iter().any(is_cfg_test) {
            continue;
        }
        module.has_doc_hidden |= child.attrs.iter().any(is_doc_hidden);
        let name = child.ident.to_string();
        let (folder, path) = (folder.join(&name), [path.clone(), vec![name]].concat());
        if let Some((_, items)) = &child.content {
            read_items(items, file, &folder, &path, modules);
            continue;
        }
        let named = child.attrs.iter().find_map(path_attribute).map(|name| beside.join(name));
        module.embedded.extend(named.clone());
        let flat = Some(folder.with_extension("rs")).filter(|file| file.exists());
        read_file(&named.or(flat).unwrap_or(folder.join("mod.rs")), &folder, path, modules);
    }
    modules.insert(path.clone(), module);
}

fn add_item(item: &Item, folder: &Path, module: &mut Module) {
    let (name, attributes) = match item {
        Item::Const(it) => (Some(&it.ident), &it.attrs[..]),
        Item::Enum(it) => (Some(&it.ident), &it.attrs[..]),
        Item::Fn(it) => (Some(&it.sig.ident), &it.attrs[..]),
        Item::Macro(it) => (it.ident.as_ref(), &it.attrs[..]),
        Item::Static(it) => (Some(&it.ident), &it.attrs[..]),
        Item::Struct(it) => (Some(&it.ident), &it.attrs[..]),
        Item::Trait(it) => (Some(&it.ident), &it.attrs[..]),
        Item::Type(it) => (Some(&it.ident), &it.attrs[..]),
        Item::Use(it) => (None, &it.attrs[..]),
        Item::Impl(it) => match &*it.self_ty {
            syn::Type::Path(of) => (of.path.segments.last().map(|last| &last.ident), &it.attrs[..]),
            _ => (None, &it.attrs[..]),
        },
        _ => (None, &[][..]),
    };
    if attributes.iter().any(is_cfg_test) {
        return;
    }
    let name = name.map(ToString::to_string);
    if !matches!(item, Item::Impl(_)) {
        module.defined.extend(name.clone());
    }
    let mut visitor = Visitor { module, folder, paths: Vec::new(), variables: BTreeSet::new() };
    visitor.visit_item(item);
    let Visitor { paths, variables, .. } = visitor;
    let is_variable = |path: &Segments| path.len() == 1 && variables.contains(&path[0]);
    let name = name.unwrap_or_default();
    let paths = paths.into_iter().filter(|path| !is_variable(path));
    module.mentions.extend(paths.map(|path| (name.clone(), path)));
}

struct Visitor<'a> {
    module: &'a mut Module,
    folder: &'a Path,
    paths: Vec<Segments>,
    /// The names of local variables, which can look like the paths of functions.
    variables: BTreeSet<String>,
}

impl Visit<'_> for Visitor<'_> {
    fn visit_path(&mut self, path: &syn::Path) {
        self.paths.push(path.segments.iter().map(|it| it.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        item.attrs.iter().for_each(|attribute| self.visit_attribute(attribute));
        self.import(&[], &item.tree);
    }

    fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
        self.variables.insert(pattern.ident.to_string());
        visit::visit_pat_ident(self, pattern);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let name = call.path.get_ident().map(ToString::to_string).unwrap_or_default();
        if let (true, Ok(file)) = (name.starts_with("include"), call.parse_body::<syn::LitStr>()) {
            self.module.embedded.push(self.folder.join(file.value()));
        }
        self.visit_path(&call.path);
        self.scan(call.tokens.clone());
    }

    fn visit_attribute(&mut self, attribute: &Attribute) {
        self.module.has_doc_hidden |= is_doc_hidden(attribute);
    }

    /// `pub(in crate::a)` imports nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

impl Visitor<'_> {
    fn import(&mut self, prefix: &[String], tree: &UseTree) {
        let join = |last: &syn::Ident| match last == "self" && !prefix.is_empty() {
            true => prefix.to_vec(),
            false => [prefix, &[last.to_string()]].concat(),
        };
        let (path, alias) = match tree {
            UseTree::Path(it) => return self.import(&join(&it.ident), &it.tree),
            UseTree::Group(it) => return it.items.iter().for_each(|it| self.import(prefix, it)),
            UseTree::Glob(_) => {
                self.module.globs.push(prefix.to_vec());
                return self.paths.push(prefix.to_vec());
            }
            UseTree::Name(it) => (join(&it.ident), None),
            UseTree::Rename(it) => (join(&it.ident), Some(it.rename.to_string())),
        };
        self.module.imported.push((alias.or(path.last().cloned()).unwrap(), path.clone()));
        self.paths.push(path);
    }

    /// Finds the paths in a macro's arguments, which syn does not parse.
    fn scan(&mut self, tokens: TokenStream) {
        let mut punctuation = String::new();
        let mut is_in_path = false;
        for token in tokens {
            match &token {
                TokenTree::Punct(mark) => {
                    punctuation.push(mark.as_char());
                    is_in_path &= mark.as_char() == ':'
                        && (mark.spacing() == Spacing::Joint || punctuation == "::");
                    continue;
                }
                TokenTree::Ident(name) if is_in_path && punctuation == "::" => {
                    self.paths.last_mut().unwrap().push(name.to_string());
                }
                // After one dot it is a field or a method.
                TokenTree::Ident(name) if punctuation != "." => {
                    self.paths.push(vec![name.to_string()]);
                    is_in_path = true;
                }
                TokenTree::Group(group) => {
                    self.scan(group.stream());
                    is_in_path = false;
                }
                _ => is_in_path = false,
            }
            punctuation.clear();
        }
    }
}

/// The arguments of an attribute such as `#[name(arguments)]`, without spaces.
fn arguments(attribute: &Attribute, name: &str) -> Option<String> {
    let list = attribute.meta.require_list().ok().filter(|list| list.path.is_ident(name))?;
    Some(list.tokens.to_string().replace(' ', ""))
}

fn is_cfg_test(attribute: &Attribute) -> bool {
    arguments(attribute, "cfg").is_some_and(|it| it == "test" || it.starts_with("all(test,"))
}

fn is_doc_hidden(attribute: &Attribute) -> bool {
    arguments(attribute, "doc").is_some_and(|it| it.split(',').any(|word| word == "hidden"))
        || arguments(attribute, "cfg_attr").is_some_and(|it| it.contains("doc(hidden)"))
}

fn path_attribute(attribute: &Attribute) -> Option<String> {
    let Meta::NameValue(pair) = &attribute.meta else { return None };
    match &pair.value {
        Expr::Lit(syn::ExprLit { lit: Lit::Str(file), .. }) if pair.path.is_ident("path") => {
            Some(file.value())
        }
        _ => None,
    }
}
