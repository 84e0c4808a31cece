//! Routes, as the settings have them, and as SwarmForge has its card types.

use super::fault::Fault;
use super::roster::Roster;
use crate::model::ids::{self, RouteName};
use crate::model::settings::Settings;
use crate::model::team::{Route, Routes};
use crate::text;

/// Checks one route. `earlier` are those that were read before it.
fn route<'n>(
    name: &str,
    roles: impl IntoIterator<Item = &'n str>,
    roster: &Roster,
    earlier: &Routes,
) -> Result<Route, String> {
    ids::check_word("route", name)?;
    let mut route = Route { name: RouteName::as_written(name), roles: Vec::new() };
    if earlier.named(&route.name).is_some() {
        return Err(format!("two routes are named '{name}'"));
    }
    let mut rest = roster.rows.iter();
    for typed in roles {
        let Some(row) = roster.find(typed) else {
            let typed = text::excerpt(typed, 64);
            return Err(format!(
                "the route '{name}' has the unknown role '{typed}'{}",
                text::suggest(&typed, roster.names())
            ));
        };
        if !rest.any(|later| later.role == row.role) {
            let order = text::excerpt(&text::join(roster.names(), ", "), 300);
            return Err(format!("the route '{name}' must name each role once, in the roster's order: {order}"));
        }
        route.roles.push(row.role.clone());
    }
    if route.roles.is_empty() { Err(format!("the route '{name}' has no roles")) } else { Ok(route) }
}

/// The settings' routes, or the first flaw in them with its offset in the file.
pub(super) fn read(settings: &Settings, roster: &Roster) -> Result<Routes, (usize, String)> {
    let mut routes = Routes::default();
    for (name, roles) in &settings.routes {
        let flaw = |text| (name.span().start, text);
        if settings.flow.has_returns() {
            return Err(flaw("routes are for a pipeline. In a hierarchy, `delegates_to` says who gets a task".into()));
        }
        let roles = roles.iter().map(|role| role.get_ref().as_str());
        routes.all.push(route(name.get_ref(), roles, roster, &routes).map_err(flaw)?);
    }
    if let Some(name) = &settings.default_route {
        let Some(route) = routes.named(&RouteName::as_written(name.get_ref())) else {
            let typed = text::excerpt(name.get_ref(), 64);
            return Err((
                name.span().start,
                format!("unknown route '{typed}'{}", text::suggest(&typed, routes.names())),
            ));
        };
        routes.default = Some(route.name.clone());
    }
    Ok(routes)
}

/// The routes of settings that `settings::parse` has accepted.
pub(crate) fn of_settings(settings: &Settings, roster: &Roster) -> Routes {
    read(settings, roster).unwrap_or_default()
}

/// SwarmForge's card types, each with its line and its roles. The first is the default.
pub(super) fn of_card_types<'n>(
    types: impl IntoIterator<Item = (usize, &'n str, Vec<&'n str>)>,
    roster: &Roster,
) -> Result<Routes, Fault> {
    let mut routes = Routes::default();
    for (line, name, roles) in types {
        routes.all.push(route(name, roles, roster, &routes).map_err(|fault| Fault::at(line, fault))?);
    }
    routes.default = routes.all.first().map(|route| route.name.clone());
    Ok(routes)
}

/// Reads the `routes.tsv` that SwarmForge's launcher writes: a type, then its roles with commas between them.
pub(crate) fn parse_swarmforge(source: &str, roster: &Roster) -> Result<Routes, Fault> {
    let types = source.lines().zip(1..).filter_map(|(line, number)| {
        let is_gap = |c: char| c.is_whitespace() || ",;\"".contains(c);
        let mut words = line.split(is_gap).filter(|word| !word.is_empty()).take_while(|word| !word.starts_with('#'));
        Some((number, words.next()?, words.collect()))
    });
    of_card_types(types, roster)
}
