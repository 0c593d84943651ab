# What jq has and models use, but jaq lacks.

def IN(choices): . as $wanted | any(choices; . == $wanted);
def IN(values; choices): any(values; IN(choices));
def INDEX(rows; key): reduce rows as $row ({}; .[$row | key | tostring] = $row);
def INDEX(key): INDEX(.[]; key);

def _row(quote; $separator):
  map(if . == null then "" elif type == "number" or type == "boolean" then tojson else tostring | quote end)
  | join($separator);
def _swap($old; $new): split($old) | join($new);
def @csv: _row("\"" + _swap("\""; "\"\"") + "\""; ",");
def @tsv: _row(_swap("\\"; "\\\\") | _swap("\t"; "\\t") | _swap("\n"; "\\n") | _swap("\r"; "\\r"); "\t");
