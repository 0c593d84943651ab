//! Runs a filter on its inputs until they end, the page is full or something fails, and words the outcome.

use crate::debug_log::DebugLog;
use crate::inputs::Inputs;
use crate::libjq::{Machine, Stop, Surroundings, Value};
use crate::page::Page;
use crate::printing::message;
use crate::{builtins, rounding};
use result_budget::{Budget, excerpt};
use std::cell::RefCell;
use std::ffi::CString;
use std::rc::Rc;
use toolbay_sdk::{Content, Output, Result, folders};

const MAX_COMPILE_ERRORS: usize = 3;

pub struct Request<'a> {
    pub filter: &'a str,
    pub variables: Value,
    /// A variable that may have been meant as a number.
    pub number_in_a_string: Option<&'a str>,
    pub inputs: Inputs,
    pub null_input: bool,
    pub raw: bool,
    pub offset: usize,
}

/// What both the loop over the inputs and the running filter use.
struct Shared {
    inputs: RefCell<Inputs>,
    debug_log: RefCell<DebugLog>,
}

impl Surroundings for Shared {
    fn next_input(&self) -> Result<Option<Value>, String> {
        self.inputs.borrow_mut().next_value()
    }

    fn input_filename(&self) -> Option<String> {
        self.inputs.borrow().file_name().map(String::from)
    }

    fn input_line_number(&self) -> usize {
        self.inputs.borrow().line_ends()
    }

    fn debug(&self, message: Value) {
        self.debug_log.borrow_mut().add(message);
    }
}

/// The results are one block of text, and each note is another, so that a program can parse the first.
pub fn run(request: Request) -> Result<Output> {
    let all_bytes = Budget::for_result()?.bytes_left();
    let may_debug =
        builtins::mentions_any(request.filter, &["debug", "stderr"]) || builtins::may_use_modules(request.filter);
    let debug_bytes = if may_debug { all_bytes / 4 } else { 0 };
    let mut page = Page::new(Budget::of_bytes(all_bytes - debug_bytes), request.offset, request.raw);
    let debug_log = DebugLog::new(Budget::of_bytes(debug_bytes));
    let shared = Rc::new(Shared { inputs: request.inputs.into(), debug_log: debug_log.into() });

    let mut machine = compile(request.filter, request.variables, shared.clone())?;
    let outcome = if request.null_input {
        run_on(Value::null(), &mut machine, &mut page)
    } else {
        run_on_each_input(&shared, &mut machine, &mut page)
    };

    let mut notes = Vec::new();
    let mut failure = None;
    match outcome {
        Ok(()) | Err(Stop::Halt(None)) => notes.extend(page.note()),
        Err(Stop::Halt(Some((status, text)))) => {
            let status = message(status);
            let words = format!("the filter halted with status {status}: {}", message(text));
            if status == "0" {
                notes.push(words);
            } else {
                failure = Some(words);
            }
        }
        Err(Stop::Error(error)) => failure = Some(describe_error(error, &shared.inputs.borrow())),
        Err(Stop::UnreadableInput(problem)) => failure = Some(problem),
        Err(Stop::RecursedTooDeeply) => {
            failure = Some("the filter recursed too deeply. Check that each recursive function comes to an end".into());
        }
        Err(Stop::NestedTooDeeply) => {
            failure = Some("the filter made a value that is nested too deeply to print".into())
        }
    }
    let has_run = request.null_input || shared.inputs.borrow().has_given_a_value();
    if !has_run && failure.is_none() {
        notes.push("The input is empty, so the filter did not run.".into());
    } else if failure.is_none() && !page.has_seen_a_result() {
        notes.push(describe_no_results(request.number_in_a_string));
    }
    notes.extend(rounding::take_note().map(String::from));
    if builtins::mentions_any(request.filter, &["localtime", "strflocaltime"]) {
        notes.push("Local time is UTC here, whatever the user's time zone is.".into());
    }
    notes.extend(shared.debug_log.borrow().note());
    Ok(output(page.text(), failure, &notes))
}

fn compile(filter: &str, variables: Value, shared: Rc<Shared>) -> Result<Machine> {
    let Ok(filter_for_c) = CString::new(filter) else {
        return Err(r"the filter holds a NUL character. Write it as \u0000, inside a string".into());
    };
    let module_folders = if builtins::may_use_modules(filter) { folders::granted() } else { Vec::new() };
    let module_folders = module_folders.iter().map(|folder| Value::string(&folder.path.to_string_lossy())).collect();
    let builtins = CString::new(builtins::needed_by(filter))?;
    Machine::compile(&filter_for_c, builtins, variables, module_folders, shared)
        .map_err(|errors| describe_compile_errors(errors).into())
}

fn run_on_each_input(shared: &Shared, machine: &mut Machine, page: &mut Page) -> Result<(), Stop> {
    while !page.is_full()
        && let Some(input) = shared.next_input().map_err(Stop::UnreadableInput)?
    {
        run_on(input, machine, page)?;
    }
    Ok(())
}

fn run_on(input: Value, machine: &mut Machine, page: &mut Page) -> Result<(), Stop> {
    machine.start(input);
    while !page.is_full()
        && let Some(result) = machine.next_result()?
    {
        page.add(result)?;
    }
    Ok(())
}

/// Each of jq's messages quotes a line of the filter, which may be long, and its last message is their count.
fn describe_compile_errors(errors: Vec<Value>) -> String {
    let mut lines = vec!["the filter does not compile:".to_owned()];
    let count = errors.len().saturating_sub(1);
    for error in errors.into_iter().take(count.min(MAX_COMPILE_ERRORS)) {
        let error = message(error);
        let error = error.strip_prefix("jq: error: ").unwrap_or(&error).replace(" at <top-level>,", " at");
        lines.extend(error.lines().map(|line| excerpt(line).into_owned()));
    }
    if count > MAX_COMPILE_ERRORS {
        lines.push(format!("There are {} more errors.", count - MAX_COMPILE_ERRORS));
    }
    lines.join("\n")
}

fn describe_no_results(number_in_a_string: Option<&str>) -> String {
    let mut note = "The filter gave no results.".to_owned();
    if let Some(name) = number_in_a_string {
        let name = excerpt(name);
        note += &format!(" ${name} is a string, which equals no number. To compare it as one, use (${name}|tonumber).");
    }
    note
}

fn describe_error(error: Value, inputs: &Inputs) -> String {
    let mut text = message(error);
    // This is the error that jq's `input` raises at the end, for `inputs` to catch.
    if text == "break" {
        text = "`input` found no more inputs".into();
    }
    match inputs.place() {
        Some(place) => format!("the filter failed at {place}: {text}"),
        None => format!("the filter failed: {text}"),
    }
}

fn output(results: &str, failure: Option<String>, notes: &[String]) -> Output {
    let mut blocks = Vec::new();
    match &failure {
        None => blocks.push(Content::text(results)),
        Some(failure) if results.is_empty() => blocks.push(Content::text(failure)),
        Some(failure) => blocks.push(Content::text(format!("{failure}\nIts results before that:\n{results}"))),
    }
    // Some clients join the blocks with nothing between them.
    blocks.extend(notes.iter().map(|note| Content::text(format!("\n[{note}]"))));
    let output = Output::new(blocks);
    if failure.is_some() { output.error() } else { output }
}
