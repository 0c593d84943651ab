//! Deletion as in jq, where every path means a place in the value as it was before any is deleted.

use jaq_all::jaq_std::ValT;
use jaq_all::json::{Error, Map, Val, ValR};
use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

type Path<'a> = &'a [Val];

pub fn delete(value: Val, paths: &Val) -> ValR {
    fn items(of: &Val) -> Result<&[Val], Error> {
        if let Val::Arr(items) = of {
            Ok(items)
        } else {
            Err(Error::str(format!("{of} is not a list of paths, or a path")))
        }
    }
    Ok(without(value, &items(paths)?.iter().map(items).collect::<Result<Vec<_>, _>>()?)?.unwrap_or_default())
}

/// `None` if all of it goes.
fn without(value: Val, paths: &[Path]) -> Result<Option<Val>, Error> {
    if paths.iter().any(|path| path.is_empty()) {
        return Ok(None);
    }
    Ok(Some(match value {
        _ if paths.is_empty() => value,
        Val::Null => value,
        Val::Arr(items) => {
            let mut below = HashMap::<usize, Vec<Path>>::new();
            for path in paths {
                let (places, rest) = locate(0..items.len(), path)?;
                places.for_each(|place| below.entry(place).or_default().push(rest));
            }
            let kept = |(place, item)| without(item, below.get(&place).map_or(&[], Vec::as_slice)).transpose();
            Rc::unwrap_or_clone(items).into_iter().enumerate().filter_map(kept).collect::<ValR>()?
        }
        Val::Obj(mut fields) => {
            let mut below = Map::<&Val, Vec<Path>>::default();
            paths.iter().for_each(|path| below.entry(&path[0]).or_default().push(&path[1..]));
            let (own, mut gone) = (Rc::make_mut(&mut fields), Map::<&Val, ()>::default());
            for (key, rests) in &below {
                let Some(item) = own.get_mut(*key) else { continue };
                match without(std::mem::take(item), rests)? {
                    Some(kept) => *item = kept,
                    None => _ = gone.insert(key, ()),
                }
            }
            match gone.len() {
                0..=4 => gone.keys().for_each(|key| drop(own.shift_remove(*key))),
                _ => own.retain(|key, _| !gone.contains_key(&key)),
            }
            Val::Obj(fields)
        }
        other => return Err(Error::str(format!("cannot delete from {other}"))),
    }))
}

/// The places that a path's leading slices and index choose, and the rest of the path.
fn locate(within: Range<usize>, path: Path) -> Result<(Range<usize>, Path), Error> {
    let Some((key, rest)) = path.split_first() else { return Ok((within, path)) };
    let place = |index: &Val| match index.as_f64() {
        Some(index) => Ok(index + if index < 0.0 { within.end } else { within.start } as f64),
        None => Err(Error::str(format!("cannot index an array with {index}"))),
    };
    let clamp = |place: f64| (place as usize).clamp(within.start, within.end);
    let is_bound = |name: &Val| ["start", "end"].iter().any(|bound| *name == Val::from(bound.to_string()));
    let slice = match key {
        Val::Obj(slice) if slice.keys().all(is_bound) => slice,
        _ => return place(key).map(|place| (clamp(place)..clamp(place + 1.0), rest)),
    };
    let bound = |name: &str, otherwise| {
        let given = slice.get(&Val::from(name.to_owned())).filter(|index| **index != Val::Null);
        given.map_or(Ok(otherwise), |index| place(index).map(clamp))
    };
    let start = bound("start", within.start)?;
    locate(start..bound("end", within.end)?.max(start), rest)
}
