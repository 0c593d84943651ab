//! jq itself, compiled from its C source, as one tool.

#![deny(unsafe_code)]

mod arguments;
mod batches;
mod builtins;
mod characters;
mod date_format;
mod debug_log;
mod inputs;
#[allow(unsafe_code)]
mod libjq;
mod page;
mod printing;
mod recent;
mod rounding;
mod run;
mod text;
mod window;

toolbay_sdk::declare_tools!("../tools.json");

#[toolbay_sdk::plugin]
mod jq {
    use crate::arguments;
    use crate::inputs::Inputs;
    use crate::run::{Request, run};
    use std::collections::BTreeMap;
    use toolbay_sdk::{JsonText, Output, Result};

    /// Run a jq 1.8 filter on JSON that you pass, or on files, and get one result to a line.
    #[tool(read_only, idempotent, open_world = false)]
    #[allow(clippy::too_many_arguments, reason = "each is an argument of the tool")]
    fn jq(
        /// The filter, such as `.items[] | select(.price < 10) | .name`.
        filter: &str,
        /// A JSON value, or a string of JSON text that holds one or more values. The default is null.
        input: Option<JsonText>,
        /// Paths of JSON or JSON Lines files in the granted folders, to read in place of `input`.
        files: Option<Vec<String>>,
        /// Variables for the filter: {"min": 5} sets `$min`, as `--argjson` does. A string stays a string, so
        /// a big integer that you send as one needs `$id|tonumber`, which keeps its digits.
        args: Option<BTreeMap<String, JsonText>>,
        /// Give string results without quotes, as `jq -r` does.
        #[arg(default = false)]
        raw: bool,
        /// Gather the input's values into one array first, as `jq -s` does.
        #[arg(default = false)]
        slurp: bool,
        /// Take each line of the input as a string, as `jq -R` does.
        #[arg(default = false)]
        raw_input: bool,
        /// Run the filter once, on null, and let it read the input with `inputs`, as `jq -n` does.
        #[arg(default = false)]
        null_input: bool,
        /// Take each item of an array as an input of its own, so that a file too large for memory can be read.
        #[arg(default = false)]
        items: bool,
        /// Where to go on in output that was cut. The note at the cut gives the value.
        #[arg(default = 0)]
        offset: usize,
    ) -> Result<Output> {
        let format = arguments::format(raw_input, items)?;
        let sources = arguments::sources(input, files.unwrap_or_default(), format)?;
        let inputs = Inputs::new(sources, format, slurp);
        let args = args.unwrap_or_default();
        let variables = arguments::variables(&args)?;
        let number_in_a_string = arguments::number_in_a_string(&args, filter);
        run(Request { filter, variables, number_in_a_string, inputs, null_input, raw, offset })
    }
}
