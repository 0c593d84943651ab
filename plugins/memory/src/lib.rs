//! The tools of `@modelcontextprotocol/server-memory`, on Toolbay's storage.

mod answers;
mod edits;
mod graph;
mod import;
mod name_limit;
mod notes;
mod reading;
mod stored;
#[cfg(test)]
mod tests;

toolbay_sdk::declare_tools!("../tools.json");

#[toolbay_sdk::plugin(needs(storage = "64MiB"))]
mod memory {
    use crate::answers::{self, Done, Remarks, budget_for_write};
    use crate::edits::{self, Added, Addition, Deletion};
    use crate::graph::{Entity, Relation, Totals};
    use crate::import::import;
    use crate::reading::{GraphPart, Query, read_part};
    use crate::stored::{self, Draft};
    use result_budget::Budget;
    use toolbay_sdk::{Change, Context, Output, Result, folders};

    const URI: &str = "memory://knowledge-graph";
    /// A resource is for programs too, so it has about as much as the host's default limit on output allows.
    const RESOURCE_BYTES: usize = (8 << 20) - (64 << 10);

    #[toolbay_sdk::data]
    struct Entities<E> {
        entities: Vec<E>,
        #[serde(flatten)]
        remarks: Remarks,
    }

    #[toolbay_sdk::data]
    struct Relations<R> {
        relations: Vec<R>,
        #[serde(flatten)]
        remarks: Remarks,
    }

    #[toolbay_sdk::data]
    struct Results {
        results: Vec<Added>,
        #[serde(flatten)]
        remarks: Remarks,
    }

    type CreatedEntities = Entities<Entity>;
    type CreatedRelations = Relations<Relation>;

    /// Also returns how much was added or deleted.
    fn change<T>(context: &Context, mut change: impl FnMut(&mut Draft) -> Result<T>) -> Result<(T, Totals)> {
        let changed = stored::change(|draft| {
            let before = draft.totals();
            let outcome = change(draft)?;
            Ok((outcome, draft.totals().difference(before)))
        })?;
        context.changed(Change::Document(URI.into()));
        Ok(changed)
    }

    /// Add entities to the knowledge graph. One whose name is already there is skipped: use add_observations for it.
    #[tool(output = CreatedEntities, read_only = false, destructive = false, idempotent = false, open_world = false)]
    fn create_entities(context: &Context, entities: &[Entity]) -> Result<Output> {
        let budget = budget_for_write()?;
        let (edit, added) = change(context, |draft| edits::create_entities(draft, entities))?;
        answers::listing(edit, added, budget, |entities, remarks| Entities { entities, remarks })
    }

    /// Add relations between entities. One that is already there is skipped.
    #[tool(output = CreatedRelations, read_only = false, destructive = false, idempotent = false, open_world = false)]
    fn create_relations(context: &Context, relations: &[Relation]) -> Result<Output> {
        let budget = budget_for_write()?;
        let (edit, added) = change(context, |draft| edits::create_relations(draft, relations))?;
        answers::listing(edit, added, budget, |relations, remarks| Relations { relations, remarks })
    }

    /// Add observations to entities that exist.
    #[tool(output = Results, read_only = false, destructive = false, idempotent = false, open_world = false)]
    fn add_observations(context: &Context, observations: &[Addition]) -> Result<Output> {
        let budget = budget_for_write()?;
        let (edit, added) = change(context, |draft| edits::add_observations(draft, observations))?;
        answers::listing(edit, added, budget, |results, remarks| Results { results, remarks })
    }

    /// Delete entities, and the relations that touch them.
    #[tool(output = Done, read_only = false, destructive, idempotent, open_world = false)]
    fn delete_entities(context: &Context, #[arg(name = "entityNames")] names: &[String]) -> Result<Output> {
        let budget = budget_for_write()?;
        let (notes, deleted) = change(context, |draft| edits::delete_entities(draft, names))?;
        answers::deletion("Entities deleted successfully", &notes, deleted, budget)
    }

    /// Delete observations from entities.
    #[tool(output = Done, read_only = false, destructive, idempotent, open_world = false)]
    fn delete_observations(context: &Context, deletions: &[Deletion]) -> Result<Output> {
        let budget = budget_for_write()?;
        let (notes, deleted) = change(context, |draft| edits::delete_observations(draft, deletions))?;
        answers::deletion("Observations deleted successfully", &notes, deleted, budget)
    }

    /// Delete relations.
    #[tool(output = Done, read_only = false, destructive, idempotent, open_world = false)]
    fn delete_relations(context: &Context, relations: &[Relation]) -> Result<Output> {
        let budget = budget_for_write()?;
        let (notes, deleted) = change(context, |draft| edits::delete_relations(draft, relations))?;
        answers::deletion("Relations deleted successfully", &notes, deleted, budget)
    }

    /// Read the whole knowledge graph. A large one comes in parts, and search_nodes finds things in it sooner.
    #[tool(output = GraphPart, read_only, destructive = false, idempotent, open_world = false)]
    fn read_graph(
        /// The `nextCursor` of the previous part.
        cursor: Option<&str>,
    ) -> Result<Output> {
        answers::graph_part(&read_part(Query::Everything, cursor, Budget::for_result()?, "read_graph")?)
    }

    /// Find entities, with their relations, by text in a name, type or observation.
    #[tool(output = GraphPart, read_only, destructive = false, idempotent, open_world = false)]
    fn search_nodes(
        /// Matched as a whole, in any case.
        query: &str,
        /// The `nextCursor` of the previous part.
        cursor: Option<&str>,
    ) -> Result<Output> {
        answers::graph_part(&read_part(Query::Text(query), cursor, Budget::for_result()?, "search_nodes")?)
    }

    /// Read entities, with their relations, by name.
    #[tool(output = GraphPart, read_only, destructive = false, idempotent, open_world = false)]
    fn open_nodes(
        names: &[String],
        /// The `nextCursor` of the previous part.
        cursor: Option<&str>,
    ) -> Result<Output> {
        answers::graph_part(&read_part(Query::Names(names), cursor, Budget::for_result()?, "open_nodes")?)
    }

    /// Merge a memory.jsonl or memory.json file of the reference memory server into the graph.
    #[tool(read_only = false, destructive = false, idempotent, open_world = false)]
    fn import_graph(
        context: &Context,
        path: &str,
        /// Where the report of skipped and changed lines begins. The whole file is imported in any case.
        #[arg(name = "reportFromLine")]
        report_from_line: Option<usize>,
    ) -> Result<String> {
        let budget = budget_for_write()?;
        let path = folders::readable(path)?;
        let (report, _) = change(context, |draft| import(draft, &path, report_from_line.unwrap_or(1), budget))?;
        Ok(report)
    }

    /// Every entity and relation.
    #[resource(
        uri = "memory://knowledge-graph",
        name = "knowledge-graph",
        title = "Knowledge Graph",
        mime_type = "application/json"
    )]
    fn knowledge_graph() -> Result<String> {
        let budget = Budget::of_bytes(Budget::for_result()?.bytes_left().max(RESOURCE_BYTES));
        Ok(serde_json::to_string_pretty(&read_part(Query::Everything, None, budget, "the tool read_graph")?)?)
    }
}
