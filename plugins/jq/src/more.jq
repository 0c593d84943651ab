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
def halt_error: error;
def halt_error($status): error;
