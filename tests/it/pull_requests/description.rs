//! GitHub's published description of its API, in OpenAPI form. Every request to the mock and every reply is held to it.
//!
//! A reply of the mock has only some of GitHub's fields. Each must exist there, with that type and one of its values.

use std::fs;
use std::sync::LazyLock;

use serde_json::{Value, json};

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/tools/github-api-24.0.0.json");
/// Any endpoint may answer with these, and the description leaves them out.
const GENERAL_ERRORS: [u16; 5] = [401, 403, 404, 429, 502];

static API: LazyLock<Option<Value>> = LazyLock::new(|| {
    let bytes = fs::read(FILE).ok();
    assert!(bytes.is_some() || std::env::var_os("CI").is_none(), "{FILE} is missing; .ci/run fetches it");
    if bytes.is_none() {
        eprintln!("skipped: without {FILE} the mock is not compared with GitHub's API");
    }
    Some(serde_json::from_slice(&bytes?).unwrap())
});

fn resolved<'a>(api: &'a Value, node: &'a Value) -> &'a Value {
    node["$ref"].as_str().map_or(node, |target| resolved(api, api.pointer(&target[1..]).unwrap()))
}

fn misfits(api: &Value, schema: &Value, value: &Value, place: &str) -> Vec<String> {
    let schema = resolved(api, schema);
    let has_type = match (schema["type"].as_str(), value) {
        (_, Value::Null) => schema["nullable"] == true,
        (Some("integer"), _) => value.is_u64(),
        (Some("string"), Value::String(_)) => schema["enum"].as_array().is_none_or(|values| values.contains(value)),
        (Some("boolean"), Value::Bool(_)) | (Some("array"), Value::Array(_)) | (Some("object"), Value::Object(_)) => {
            true
        }
        _ => false,
    };
    match value {
        _ if !has_type => vec![format!("{place} cannot be {value}")],
        Value::Array(items) => items.iter().flat_map(|item| misfits(api, &schema["items"], item, place)).collect(),
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(name, field)| misfits(api, &schema["properties"][name], field, &format!("{place}.{name}")))
            .collect(),
        _ => Vec::new(),
    }
}

fn operation<'a>(api: &'a Value, method: &str, path: &str) -> Option<&'a Value> {
    let fits = |template: &str| {
        template.split('/').count() == path.split('/').count()
            && template
                .split('/')
                .zip(path.split('/'))
                .all(|(wanted, given)| wanted == given || wanted.starts_with('{'))
    };
    let mut paths = api["paths"].as_object().unwrap().iter().filter(|(template, _)| fits(template));
    paths.find_map(|(_, methods)| methods.get(method.to_lowercase()))
}

/// All that the description does not allow of one exchange.
pub fn faults(
    method: &str,
    path: &str,
    query: &[(String, String)],
    body: &Value,
    status: u16,
    reply: &Value,
) -> Vec<String> {
    let Some(api) = &*API else { return Vec::new() };
    let Some(operation) = operation(api, method, path) else { return vec![format!("there is no {method} {path}")] };
    let json_of = |holder| &resolved(api, holder)["content"]["application/json"]["schema"];
    let mut faults = Vec::new();
    for (name, value) in query {
        let mut parameters = operation["parameters"].as_array().unwrap().iter().map(|known| resolved(api, known));
        let parameter = parameters.find(|known| known["in"] == "query" && known["name"] == **name);
        let value = value.parse::<u64>().map_or_else(|_| json!(value), |number| json!(number));
        faults.extend(misfits(api, &parameter.unwrap_or(&Value::Null)["schema"], &value, name));
    }
    if !body.is_null() {
        let schema = resolved(api, json_of(&operation["requestBody"]));
        let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        faults.extend(required.filter(|name| body[name].is_null()).map(|name| format!("the request lacks {name}")));
        faults.extend(misfits(api, schema, body, "request"));
    }
    faults.extend(match operation["responses"].get(status.to_string()) {
        Some(response) => misfits(api, json_of(response), reply, "reply"),
        None if GENERAL_ERRORS.contains(&status) => {
            misfits(api, &api["components"]["schemas"]["basic-error"], reply, "reply")
        }
        None => vec![format!("it never answers with {status}")],
    });
    faults.into_iter().map(|fault| format!("{method} {path}: {fault}")).collect()
}

#[test]
fn each_kind_of_misfit_is_found() {
    if API.is_none() {
        return;
    }
    let count = |method, path: &str, query: &[(&str, &str)], body, status, reply| {
        let query: Vec<_> = query.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        faults(method, &format!("/repos/acme/app/{path}"), &query, &body, status, &reply).len()
    };
    assert_eq!(count("GET", "pulls", &[("state", "all")], Value::Null, 200, json!([{"number": 1}])), 0);
    assert_eq!(count("GET", "pulls/1/nonsense", &[], Value::Null, 200, json!([])), 1);
    assert_eq!(count("GET", "pulls", &[("state", "merged"), ("branch", "x")], Value::Null, 200, json!([])), 2);
    assert_eq!(count("GET", "pulls", &[], Value::Null, 200, json!([{"number": null, "mergeable": true}])), 2);
    assert_eq!(count("POST", "pulls", &[], json!({"head": "x", "text": "y"}), 200, json!({})), 3);
}
