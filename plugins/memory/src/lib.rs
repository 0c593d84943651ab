//! The tools of `@modelcontextprotocol/server-memory`, on Toolbay's storage.

mod graph;

#[toolbay_sdk::plugin(needs(storage = "64MiB"))]
mod memory {
    use crate::graph::{Entity, Graph, Relation};
    use serde_json::to_string_pretty;
    use std::collections::HashSet;
    use toolbay_sdk::{Change, Context, Output, Result, folders, storage};

    /// The whole graph is one value, so that every change is one compare-and-swap.
    const KEY: &str = "graph.v1";
    const URI: &str = "memory://knowledge-graph";

    #[toolbay_sdk::data]
    #[serde(rename_all = "camelCase")]
    struct Addition {
        entity_name: String,
        /// The observations to add.
        contents: Vec<String>,
    }

    #[toolbay_sdk::data]
    #[serde(rename_all = "camelCase")]
    struct Deletion {
        entity_name: String,
        observations: Vec<String>,
    }

    #[toolbay_sdk::data]
    struct Entities {
        entities: Vec<Entity>,
    }

    #[toolbay_sdk::data]
    struct Relations {
        relations: Vec<Relation>,
    }

    #[toolbay_sdk::data]
    #[serde(rename_all = "camelCase")]
    struct Added {
        entity_name: String,
        added_observations: Vec<String>,
    }

    #[toolbay_sdk::data]
    struct Results {
        results: Vec<Added>,
    }

    #[toolbay_sdk::data]
    struct Done {
        success: bool,
        message: String,
    }

    fn load() -> Result<Graph> {
        Ok(storage::get(KEY)?.unwrap_or_default())
    }

    fn change<R>(context: &Context, change: impl FnMut(&mut Graph) -> Result<R>) -> Result<R> {
        let explain = |error: toolbay_sdk::Error| match error.to_string().contains("at most 8 MiB") {
            true => "The graph is full at 8 MiB, so nothing was changed. Delete entities or observations to make room."
                .into(),
            false => error,
        };
        storage::update(KEY, change).map_err(explain).inspect(|_| context.changed(Change::Document(URI.into())))
    }

    fn show(graph: Graph) -> Result<Output> {
        Output::text(to_string_pretty(&graph)?).structured(&graph)
    }

    fn done(message: &str) -> Result<Output> {
        Output::text(message).structured(&Done { success: true, message: message.into() })
    }

    /// Add entities to the knowledge graph. One whose name is already there is skipped.
    #[tool(output = Entities, read_only = false, destructive = false, idempotent = false, open_world = false)]
    fn create_entities(context: &Context, entities: &[Entity]) -> Result<Output> {
        let entities = change(context, |graph| Ok(graph.add_entities(entities)))?;
        Output::text(to_string_pretty(&entities)?).structured(&Entities { entities })
    }

    /// Add relations between entities. One that is already there is skipped.
    #[tool(output = Relations, read_only = false, destructive = false, idempotent = false, open_world = false)]
    fn create_relations(context: &Context, relations: &[Relation]) -> Result<Output> {
        let relations = change(context, |graph| Ok(graph.add_relations(relations)))?;
        Output::text(to_string_pretty(&relations)?).structured(&Relations { relations })
    }

    /// Add observations to entities that exist.
    #[tool(output = Results, read_only = false, destructive = false, idempotent = false, open_world = false)]
    fn add_observations(context: &Context, observations: &[Addition]) -> Result<Output> {
        let additions = observations.iter().map(|each| (&each.entity_name, &each.contents[..]));
        let added = additions.clone().zip(change(context, |graph| graph.observe(additions.clone()))?);
        let result = |((name, _), added_observations): ((&String, _), _)| Added {
            entity_name: name.clone(),
            added_observations,
        };
        let results: Vec<_> = added.map(result).collect();
        Output::text(to_string_pretty(&results)?).structured(&Results { results })
    }

    /// Delete entities, and the relations that touch them.
    #[tool(output = Done, read_only = false, destructive, idempotent, open_world = false)]
    fn delete_entities(context: &Context, #[arg(name = "entityNames")] names: &[String]) -> Result<Output> {
        let names: HashSet<_> = names.iter().collect();
        change(context, |graph| {
            graph.entities.retain(|entity| !names.contains(&entity.name));
            graph.relations.retain(|relation| !names.contains(&relation.from) && !names.contains(&relation.to));
            Ok(())
        })?;
        done("Entities deleted successfully")
    }

    /// Delete observations from entities.
    #[tool(output = Done, read_only = false, destructive, idempotent, open_world = false)]
    fn delete_observations(context: &Context, deletions: &[Deletion]) -> Result<Output> {
        let doomed: HashSet<_> =
            deletions.iter().flat_map(|each| each.observations.iter().map(|fact| (&each.entity_name, fact))).collect();
        change(context, |graph| {
            for Entity { name, observations, .. } in &mut graph.entities {
                observations.retain(|fact| !doomed.contains(&(&*name, fact)));
            }
            Ok(())
        })?;
        done("Observations deleted successfully")
    }

    /// Delete relations.
    #[tool(output = Done, read_only = false, destructive, idempotent, open_world = false)]
    fn delete_relations(context: &Context, relations: &[Relation]) -> Result<Output> {
        let doomed: HashSet<_> = relations.iter().collect();
        change(context, |graph| {
            graph.relations.retain(|relation| !doomed.contains(relation));
            Ok(())
        })?;
        done("Relations deleted successfully")
    }

    /// Read the whole knowledge graph.
    #[tool(output = Graph, read_only, destructive = false, idempotent, open_world = false)]
    fn read_graph() -> Result<Output> {
        show(load()?)
    }

    /// Find entities, with their relations, by text in a name, type or observation.
    #[tool(output = Graph, read_only, destructive = false, idempotent, open_world = false)]
    fn search_nodes(
        /// Matched as a whole, in any case.
        query: &str,
    ) -> Result<Output> {
        let query = query.to_lowercase();
        let matches = |text: &String| text.to_lowercase().contains(&query);
        show(
            load()?.around(|entity| {
                [&entity.name, &entity.entity_type].into_iter().chain(&entity.observations).any(matches)
            }),
        )
    }

    /// Read entities, with their relations, by name.
    #[tool(output = Graph, read_only, destructive = false, idempotent, open_world = false)]
    fn open_nodes(names: &[String]) -> Result<Output> {
        let names: HashSet<_> = names.iter().collect();
        show(load()?.around(|entity| names.contains(&entity.name)))
    }

    /// Merge a memory.jsonl file of the reference memory server into the graph.
    #[tool(read_only = false, destructive = false, idempotent, open_world = false)]
    fn import_graph(context: &Context, path: &str) -> Result<String> {
        let text = std::fs::read_to_string(folders::readable(path)?)
            .map_err(|error| format!("cannot read {path}: {error}"))?;
        let imported = Graph::from_lines(&text)?;
        change(context, |graph| {
            graph.merge(&imported)?;
            Ok(format!(
                "Imported {path}. The graph has {} entities and {} relations.",
                graph.entities.len(),
                graph.relations.len()
            ))
        })
    }

    /// Every entity and relation.
    #[resource(
        uri = "memory://knowledge-graph",
        name = "knowledge-graph",
        title = "Knowledge Graph",
        mime_type = "application/json"
    )]
    fn knowledge_graph() -> Result<String> {
        Ok(to_string_pretty(&load()?)?)
    }
}
