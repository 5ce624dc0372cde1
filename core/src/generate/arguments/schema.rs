//! Reads as much of a JSON Schema as it takes to build a value, in bounded time whatever it holds.

use serde_json::{Map, Value};

/// Bounds both the subschemas merged into one shape and the shapes made from one schema.
const MAX_PARTS: usize = 32;
const MAX_MEMBERS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// One of `enum`, or `const`.
    Listed,
    Object,
    Array,
    String,
    Integer,
    Number,
    Boolean,
    Null,
}

type Part<'a> = &'a Map<String, Value>;

/// One way to satisfy a schema: a single type, and the subschemas that all apply.
pub struct Shape<'a> {
    pub kind: Kind,
    parts: Vec<Part<'a>>,
}

pub struct Member<'a> {
    pub name: &'a str,
    pub schema: &'a Value,
    pub required: bool,
}

impl<'a> Shape<'a> {
    /// Never empty, and null comes last. A `$ref` that leaves `root` constrains nothing.
    pub fn all(root: &'a Value, schema: &'a Value) -> Vec<Self> {
        let (mut parts, mut shapes) = (Vec::new(), Vec::new());
        gather(root, schema, &mut parts);
        branch(root, parts, 0, &mut shapes);
        shapes.sort_by_key(|shape| shape.kind == Kind::Null);
        shapes
    }

    pub fn get(&self, keyword: &str) -> Option<&'a Value> {
        find(&self.parts, keyword)
    }

    pub fn text(&self, keyword: &str) -> Option<&'a str> {
        self.get(keyword)?.as_str()
    }

    pub fn count(&self, keyword: &str) -> Option<usize> {
        self.get(keyword)?.as_u64()?.try_into().ok()
    }

    pub fn list(&self, keyword: &str) -> &'a [Value] {
        as_list(self.get(keyword))
    }

    pub fn listed(&self) -> &'a [Value] {
        self.get("const").map_or_else(|| self.list("enum"), std::slice::from_ref)
    }

    /// The required members first.
    pub fn members(&self) -> Vec<Member<'a>> {
        let required = self.parts.iter().flat_map(|p| as_list(p.get("required")));
        let required = required.filter_map(Value::as_str).map(|name| (name, true));
        let optional = self.properties().flat_map(Map::keys);
        let optional = optional.map(|name| (name.as_str(), false));
        let mut members: Vec<Member<'a>> = Vec::new();
        for (name, required) in required.chain(optional).take(2 * MAX_MEMBERS) {
            if members.iter().all(|member| member.name != name) {
                let schema = self.properties().find_map(|found| found.get(name));
                members.push(Member { name, schema: schema.unwrap_or(&Value::Null), required });
            }
        }
        members.truncate(MAX_MEMBERS);
        members
    }

    /// The schema of an array's item at `index`.
    pub fn item(&self, index: usize) -> &'a Value {
        let positional = ["prefixItems", "items"].map(|keyword| self.list(keyword).get(index));
        let found = positional.into_iter().flatten().next();
        found.or(self.get("items")).unwrap_or(&Value::Null)
    }

    fn properties(&self) -> impl Iterator<Item = Part<'a>> {
        let parts = self.parts.iter();
        parts.filter_map(|part| part.get("properties")?.as_object())
    }
}

fn find<'a>(parts: &[Part<'a>], keyword: &str) -> Option<&'a Value> {
    parts.iter().find_map(|part| part.get(keyword))
}

fn as_list(value: Option<&Value>) -> &[Value] {
    value.and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// Adds a schema, and all that its `$ref` and `allOf` bring.
fn gather<'a>(root: &'a Value, schema: &'a Value, parts: &mut Vec<Part<'a>>) {
    let Some(part) = schema.as_object() else {
        return;
    };
    if parts.len() == MAX_PARTS || parts.iter().any(|seen| std::ptr::eq(*seen, part)) {
        return;
    }
    parts.push(part);
    let pointer = schema["$ref"].as_str().and_then(|r| r.strip_prefix('#'));
    let target = pointer.and_then(|pointer| root.pointer(pointer));
    let conjuncts = as_list(part.get("allOf")).iter().take(MAX_PARTS);
    for subschema in target.into_iter().chain(conjuncts) {
        gather(root, subschema, parts);
    }
}

/// Takes each branch of the `anyOf` and `oneOf` in `parts[next..]`.
fn branch<'a>(root: &'a Value, parts: Vec<Part<'a>>, next: usize, shapes: &mut Vec<Shape<'a>>) {
    let Some(part) = parts.get(next) else {
        shapes.extend(kinds(&parts).into_iter().map(|kind| Shape { kind, parts: parts.clone() }));
        return;
    };
    let options = as_list(part.get("anyOf").or(part.get("oneOf")));
    if options.is_empty() {
        return branch(root, parts, next + 1, shapes);
    }
    for option in options {
        if shapes.len() >= MAX_PARTS {
            break;
        }
        let mut chosen = parts.clone();
        gather(root, option, &mut chosen);
        branch(root, chosen, next + 1, shapes);
    }
}

fn kinds(parts: &[Part<'_>]) -> Vec<Kind> {
    let has = |keyword| find(parts, keyword).is_some();
    if has("const") || !as_list(find(parts, "enum")).is_empty() {
        return vec![Kind::Listed];
    }
    let names = match find(parts, "type") {
        Some(name @ Value::String(_)) => std::slice::from_ref(name),
        names => as_list(names),
    };
    let names = names.iter().take(MAX_PARTS);
    let named: Vec<_> = names.filter_map(|name| kind(name.as_str()?)).collect();
    match () {
        () if !named.is_empty() => named,
        () if has("properties") || has("required") => vec![Kind::Object],
        () if has("items") => vec![Kind::Array],
        () if has("minimum") || has("maximum") => vec![Kind::Number],
        () => vec![Kind::String],
    }
}

fn kind(name: &str) -> Option<Kind> {
    Some(match name {
        "object" => Kind::Object,
        "array" => Kind::Array,
        "string" => Kind::String,
        "integer" => Kind::Integer,
        "number" => Kind::Number,
        "boolean" => Kind::Boolean,
        "null" => Kind::Null,
        _ => return None,
    })
}
