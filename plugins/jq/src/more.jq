# Filters that jaq leaves out, or gives another meaning than jq does.

def _tojson: tojson;
def tojson: _as_json | _tojson;
def tostring: if isstring then . else tojson end;
def tonumber:
  if isnumber then . else (strings | [fromjson]? | select(length == 1)[0] | numbers) // error("cannot parse \(tojson) as a number") end;
def join($separator):
  [.[] | $separator, if . == null then "" elif isarray or isobject then error("cannot join \(tojson)") else tostring end][1:] | add // "";
def from_entries:
  reduce .[] as $entry ({}; . + ($entry | {
    ([.key, .k, .name, .Name, .K, .Key] | first((.[] | values), null) | tostring):
      (if has("value") then .value elif has("v") then .v else .Value end)
  }));
def with_entries(change): to_entries | map(change) | from_entries;

def setpath($path; $new):
  if $path == [] then $new else
    $path[0] as $key
    | if . != null then . elif $key | isstring then {} else [] end
    | if isarray and ($key | isnumber) then . + [range(length; $key + 1) | null] else . end
    | .[$key] |= setpath($path[1:]; $new)
  end;
def pick(wanted): . as $whole | reduce path(wanted) as $path (null; setpath($path; $whole | getpath($path)));

def delpaths($paths): _delete($paths);
def del(unwanted): delpaths([path(unwanted)]);

def _named: reduce (.captures[] | select(.name)) as $group ({}; . + {($group.name): $group.string});
def match($pattern; $flags): _parts($pattern; $flags)[] | objects;
def test($pattern; $flags): _parts($pattern; $flags) | length > 1;
def capture($pattern; $flags): match($pattern; $flags) | _named;
def scan($pattern; $flags): match($pattern; "g" + $flags) | if .captures == [] then .string else [.captures[].string] end;
def splits($pattern; $flags): _parts($pattern; "g" + $flags)[] | strings;
def split($pattern; $flags): [splits($pattern; $flags)];
def sub($pattern; replacement; $flags):
  [_parts($pattern; $flags)[] | if isobject then [_named | replacement] else . end] as $parts
  | range([$parts[] | arrays | length] | min // 1) as $choice
  | [$parts[] | if isarray then "" + .[$choice] else . end] | add;
def gsub($pattern; replacement; $flags): sub($pattern; replacement; "g" + $flags);
def match($pattern): if $pattern | isarray then match($pattern[0]; $pattern[1]) else match($pattern; null) end;
def test($pattern): if $pattern | isarray then test($pattern[0]; $pattern[1]) else test($pattern; null) end;
def capture($pattern): match($pattern) | _named;
def scan($pattern): scan($pattern; null);
def splits($pattern): splits($pattern; null);
def sub($pattern; replacement): sub($pattern; replacement; null);
def gsub($pattern; replacement): gsub($pattern; replacement; null);

def _cell(text): if type == "string" then text elif . == null then "" elif type == "array" or type == "object" then error("a row can hold only scalars") else tojson end;
def _swap($old; $new): if . == "" then . else split($old) | join($new) end;
def @csv: map(_cell("\"" + _swap("\""; "\"\"") + "\"")) | join(",");
def @tsv: map(_cell(_swap("\\"; "\\\\") | _swap("\t"; "\\t") | _swap("\n"; "\\n") | _swap("\r"; "\\r"))) | join("\t");
def IN(candidates): . as $wanted | isempty(candidates | select(. == $wanted)) | not;
def IN(values; candidates): isempty(values | select(IN(candidates))) | not;
def INDEX(rows; key): [rows | {(key | tostring): .}] | add // {};
def INDEX(key): INDEX(.[]; key);
def tostream:
  def events($path):
    if (type == "array" or type == "object") and length > 0
    then keys_unsorted as $keys | ($keys[] as $key | .[$key] | events($path + [$key])), [$path + [$keys[-1]]]
    else [$path, .] end;
  events([]);
def fromstream(events):
  foreach events as $event ({};
    if .done then {} else . end
    | if $event | length == 2 then .done = ($event[0] == []) | .value |= setpath($event[0]; $event[1]) else .done = ($event[0] | length == 1) end;
    select(.done).value);
def leaf_paths: paths(scalars);
def halt_error: error;
def halt_error($status): error;
