//! jq filters, on the jaq crates.

mod delete;
mod output;
mod patterns;

#[toolbay_sdk::plugin]
mod jq {
    use crate::output::as_json;
    use jaq_all::data::{self, DataKind, Runner};
    use jaq_all::jaq_core::Vars;
    use jaq_all::jaq_core::native::{self, Fun, bome};
    use jaq_all::json::{Val, read};
    use jaq_all::load::FileReportsDisp;
    use toolbay_sdk::{Error, Result, Value};

    /// jaq's, and those that `more.jq` builds on.
    fn functions() -> impl Iterator<Item = Fun<DataKind>> {
        let parts = native::run::<DataKind>(("_parts", native::v(2), |(mut context, input)| {
            let (flags, pattern) = (context.pop_var(), context.pop_var());
            bome(crate::patterns::parts(&input, &pattern, &flags))
        }));
        let json = native::run::<DataKind>(("_as_json", native::v(0), |(_, input)| bome(as_json(&input))));
        let delete = native::run::<DataKind>(("_delete", native::v(1), |(mut context, input)| {
            bome(crate::delete::delete(input, &context.pop_var()))
        }));
        data::base_funs().chain([parts, json, delete])
    }

    fn more_definitions() -> Vec<jaq_all::jaq_core::load::parse::Def> {
        jaq_all::jaq_core::load::parse(include_str!("more.jq"), |parser| parser.defs()).expect("the tests parse it")
    }

    /// Run a jq filter on JSON, and get one result to a line. Unlike in jq, an assignment creates no
    /// missing parents: write `setpath(["a", "b"]; 1)` for `.a.b = 1`, and start a `reduce` from `{}`, not null.
    #[tool(read_only, idempotent, open_world = false)]
    fn jq(
        /// The filter, such as `.items[] | select(.price < 10) | .name`.
        filter: &str,
        /// A JSON value, or a string of JSON text that holds one or more values. Pass text to keep
        /// numbers beyond 64 bits exact. The default is null.
        input: Option<Value>,
        /// Give string results without quotes, as `jq -r` does.
        #[arg(default = false)]
        raw: bool,
        /// Gather the input's values into one array first, as `jq -s` does.
        #[arg(default = false)]
        slurp: bool,
    ) -> Result<String> {
        let filter = jaq_all::compile_with(filter, jaq_all::defs().chain(more_definitions()), functions(), &[])
            .map_err(|reports| {
                reports.iter().map(|report| FileReportsDisp::new(report).to_string()).collect::<String>()
            })?;
        let text = match input.unwrap_or_default() {
            Value::String(text) => text,
            value => value.to_string(),
        };
        let values = read::parse_many(text.trim_start_matches('\u{feff}').as_bytes());
        let mut values: Box<dyn Iterator<Item = _>> = Box::new(values);
        if slurp {
            values = Box::new([values.collect::<Result<Val, _>>()].into_iter());
        }

        let mut lines = Vec::new();
        let not_json = |cause| Some(Error::new(format!("the input is not valid JSON: {cause}")));
        // `None` stops the filter without an error, as `halt` does.
        let ran = data::run(&Runner::default(), &filter, Vars::default(), (&Val::Null, values), not_json, |output| {
            let value = output.map_err(|exception| match exception.get_err() {
                Ok(error) => Some(Error::new(error)),
                Err(halt) => halt
                    .get_halt()
                    .ok()
                    .filter(|status| *status != 0)
                    .map(|status| Error::new(format!("halted with status {status}"))),
            })?;
            lines.push(match &value {
                Val::TStr(text) if raw => String::from_utf8_lossy(text).into_owned(),
                value => as_json(value).map_err(Error::new)?.to_string(),
            });
            Ok(())
        });
        ran.err().flatten().map_or_else(|| Ok(lines.join("\n")), Err)
    }

    #[test]
    fn filters_run_on_values_and_on_text() {
        use toolbay_sdk::json;
        for (filter, input, raw, slurp, expected) in [
            (".a[] | . * 2", json!({"a": [1, 2]}), false, false, "2\n4"),
            (".name", json!("\u{feff}{\"name\": \"é\"}\r\n{\"name\": \"b\"}"), true, false, "é\nb"),
            ("add", json!("1 2 3"), false, true, "6"),
            (". + 1", json!("123456789012345678901234567890"), false, false, "123456789012345678901234567891"),
            (r#"[1, "a\"b", null] | @csv, @tsv"#, Value::Null, true, false, "1,\"a\"\"b\",\n1\ta\"b\t"),
            (
                "INDEX(.id), (.[0].id | IN(1, 2)), IN(.[].id; 3)",
                json!([{"id": 1}]),
                false,
                false,
                "{\"1\":{\"id\":1}}\ntrue\nfalse",
            ),
            ("[tostream]", json!({"a": [1]}), false, false, r#"[[["a",0],1],[["a",0]],[["a"]]]"#),
            (".a += {b: 1}", json!({}), false, false, r#"{"a":{"b":1}}"#),
            ("[leaf_paths]", json!({"a": [1]}), false, false, r#"[["a",0]]"#),
            ("1, halt, 2", Value::Null, false, false, "1"),
        ] {
            assert_eq!(jq(filter, Some(input), raw, slurp).unwrap(), expected);
        }
        assert!(
            jq(".", Some(json!("{")), false, false).unwrap_err().to_string().starts_with("the input is not valid JSON")
        );
        assert!(jq("nope", None, false, false).unwrap_err().to_string().contains("undefined filter"));
    }
}
