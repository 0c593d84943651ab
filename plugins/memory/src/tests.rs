//! Races and stored formats, on the SDK's store in memory. A closure that runs another change stands for a second call.

use crate::graph::{Entity, Relation};
use crate::reading::{Query, read_part};
use crate::stored::{change, read};
use result_budget::Budget;
use std::ops::ControlFlow;
use toolbay_sdk::storage;

fn entity(name: &str) -> Entity {
    Entity { name: name.into(), entity_type: "thing".into(), observations: vec![name.repeat(100)] }
}

/// Stores enough entities for several pages, and returns their names.
fn fill() -> Vec<String> {
    let names: Vec<_> = (0..500).map(|number| format!("é{number:03}")).collect();
    change(|draft| names.iter().try_for_each(|name| draft.add_entity(&entity(name)).map(drop))).unwrap();
    assert!(storage::keys().unwrap().len() > 5);
    names
}

fn add(name: &str) {
    assert!(change(|draft| draft.add_entity(&entity(name))).unwrap());
}

fn all_names() -> Vec<String> {
    let part = read_part(Query::Everything, None, Budget::of_bytes(usize::MAX), "read_graph").unwrap();
    part.entities.into_iter().map(|entity| entity.name).collect()
}

#[test]
fn a_read_sees_all_or_none_of_a_change_that_comes_in_between() {
    let names = fill();
    let ends = [names[0].clone(), names[499].clone()];
    let mut tries = 0;
    let seen = read(|snapshot| {
        tries += 1;
        let mut seen = Vec::new();
        snapshot.visit(&snapshot.all_pages().collect::<Vec<_>>(), 0, |node| {
            if node.name == ends[0] {
                change(|draft| draft.delete_entities(&ends))?;
            }
            seen.push(node.name.to_owned());
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(seen)
    });
    assert_eq!(seen.unwrap(), names[1..499]);
    assert_eq!(tries, 2);
}

#[test]
fn a_change_starts_again_whether_its_page_has_gone_or_only_the_root_has_changed() {
    let mut names = fill();
    for (own_name, rival_name) in [("é000 own", "é000 rival"), ("é001 own", "é499 rival")] {
        let mut rival = Some(rival_name);
        let is_added = change(|draft| {
            if let Some(name) = rival.take() {
                add(name);
            }
            draft.add_entity(&entity(own_name))
        });
        assert_eq!(is_added, Ok(true));
        names.extend([rival_name.into(), own_name.into()]);
    }
    assert_eq!(all_names(), names);
}

#[test]
fn two_calls_that_both_turn_a_single_value_into_pages_both_land() {
    let mut names: Vec<_> = (0..500).map(|number| format!("n{number}")).collect();
    let entities: Vec<_> = names.iter().map(|name| entity(name)).collect();
    storage::set("graph.v1", &toolbay_sdk::json!({"entities": entities, "relations": []})).unwrap();
    let mut rival = Some("rival");
    let is_added = change(|draft| {
        if let Some(name) = rival.take() {
            add(name);
        }
        draft.add_entity(&entity("own"))
    });
    assert_eq!(is_added, Ok(true));
    names.extend(["rival".into(), "own".into()]);
    assert_eq!(all_names(), names);
}

#[test]
fn the_plugin_of_the_first_release_reads_a_small_graph_and_refuses_a_large_one() {
    #[derive(Debug, serde::Deserialize)]
    struct Graph {
        entities: Vec<Entity>,
    }
    add("Ada");
    assert_eq!(storage::get::<Graph>("graph.v1").unwrap().unwrap().entities, [entity("Ada")]);
    fill();
    let refusal = storage::get::<Graph>("graph.v1").unwrap_err().to_string();
    assert!(refusal.contains("needs a newer memory plugin. Nothing is lost."), "{refusal}");
}

#[test]
fn a_small_change_replaces_only_the_pages_that_it_touches() {
    let names = fill();
    let before = storage::keys().unwrap();
    change(|draft| draft.add_relation(&Relation::new(&names[0], &names[499], "knows"))).unwrap();
    let after = storage::keys().unwrap();
    assert_eq!(after.len(), before.len());
    assert_eq!(after.iter().filter(|key| !before.contains(key)).count(), 2);
}

#[test]
fn emptied_pages_go_and_their_names_can_be_used_again() {
    let names = fill();
    change(|draft| draft.delete_entities(&names[..300])).unwrap();
    change(|draft| names[..300].iter().try_for_each(|name| draft.add_entity(&entity(name)).map(drop))).unwrap();
    for name in &names {
        assert_eq!(change(|draft| Ok(draft.entity_type(name)?.is_some())), Ok(true), "{name}");
    }
    change(|draft| draft.delete_entities(&names)).unwrap();
    assert_eq!(storage::keys().unwrap(), ["graph.v1"]);
    add("again");
    assert_eq!(all_names(), ["again"]);
}

#[test]
fn a_page_that_is_missing_or_a_later_format_is_an_error_and_no_empty_graph() {
    let names = fill();
    storage::delete(&storage::keys().unwrap()[1]).unwrap();
    let failure = || read_part(Query::Text("x"), None, Budget::of_bytes(1000), "").unwrap_err().to_string();
    assert!(failure().contains("damaged"));
    assert!(change(|draft| draft.delete_entities(&names)).unwrap_err().to_string().contains("damaged"));
    storage::set("graph.v1", &"This graph is in format 3").unwrap();
    assert!(failure().contains("A newer memory plugin"));
}
