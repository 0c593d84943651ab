# Each of these takes the place of jq's definition with the same head, and gives the same results. jq's slice the string
# for each match, which takes time in proportion to the whole string. These slice an array of its code points.

def splits($re; $flags):
  [match($re; $flags + "g") | .offset, .offset + .length] as $bounds
  | explode as $points
  | [0, $bounds[], null]
  | range(0; length / 2) as $piece
  | $points[.[2 * $piece]:.[2 * $piece + 1]]
  | implode;

def sub($re; s; $flags):
  . as $text
  | _match_impl($re; $flags; false) as $matches
  | if $matches == [] then $text else
      explode as $points
      | reduce $matches[] as $match ([0, []];
          # The state is where the last match ended, and the text so far for each output of `s`.
          ($points[.[0]:$match.offset] | implode) as $gap
          | (reduce ($match.captures[] | select(.name != null)) as $group ({}; setpath([$group.name]; $group.string)))
            as $groups
          | [$groups | s] as $outputs
          | reduce range(0; $outputs | length) as $index (.; .[1][$index] += $gap + $outputs[$index])
          | setpath([0]; $match.offset + $match.length))
      | ($points[.[0]:] | implode) as $rest
      | (.[1][] + $rest) // $text
    end;
