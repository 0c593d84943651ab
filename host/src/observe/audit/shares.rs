//! Chooses the lines that outlast a rotation, so that one tenant's flood costs no other tenant a line.

use super::line::{MAX_LINE, tenant_of};
use std::collections::HashMap;
use std::io::{self, BufRead, Read, Seek, Write};

/// Copies each tenant's newest lines, in their order, up to `budget` bytes in all. `sources` has the oldest first.
pub fn copy_fair_shares(sources: &mut [impl BufRead + Seek], budget: u64, output: &mut impl Write) -> io::Result<()> {
    let mut bytes_ahead: HashMap<String, u64> = HashMap::new();
    for_each_line(sources, |tenant, line| {
        *bytes_ahead.entry(tenant).or_default() += line.len() as u64;
        Ok(())
    })?;
    let share = largest_share(bytes_ahead.values().copied().collect(), budget);
    for_each_line(sources, |tenant, line| {
        let ahead = bytes_ahead.entry(tenant).or_default();
        if *ahead <= share {
            output.write_all(line)?;
        }
        *ahead = ahead.saturating_sub(line.len() as u64);
        Ok(())
    })
}

/// The most that any one tenant can have within the budget. What a small tenant leaves goes to the larger ones.
fn largest_share(mut sizes: Vec<u64>, budget: u64) -> u64 {
    sizes.sort_unstable();
    let mut left = budget;
    for (index, size) in sizes.iter().enumerate() {
        let equal_share = left / (sizes.len() - index) as u64;
        if *size > equal_share {
            return equal_share;
        }
        left -= size;
    }
    budget
}

/// It passes over whatever is not a whole line with a tenant.
fn for_each_line(
    sources: &mut [impl BufRead + Seek],
    mut visit: impl FnMut(String, &[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let mut line = Vec::new();
    for source in sources {
        source.rewind()?;
        while source.by_ref().take(MAX_LINE).read_until(b'\n', &mut line)? > 0 {
            if line.ends_with(b"\n")
                && let Some(tenant) = tenant_of(&line)
            {
                visit(tenant, &line)?;
            }
            line.clear();
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::Cursor;
    use std::ops::Range;

    const LINE_LENGTH: u64 = 26;

    fn lines(tenant: char, numbers: Range<u32>) -> String {
        numbers.map(|number| format!("{{\"tenant\":\"{tenant}\",\"n\":\"{number:04}\"}}\n")).collect()
    }

    fn kept(sources: &[String], budget: u64) -> String {
        let mut sources: Vec<_> = sources.iter().map(Cursor::new).collect();
        let mut output = Vec::new();
        copy_fair_shares(&mut sources, budget, &mut output).unwrap();
        String::from_utf8(output).unwrap()
    }

    #[test]
    fn a_quiet_tenant_keeps_all_and_floods_share_the_rest_newest_first() {
        let older = lines('q', 0..1) + &lines('a', 0..500);
        let newer = lines('q', 1..2) + &lines('b', 0..50) + &lines('a', 500..502);
        let wanted =
            [lines('q', 0..1), lines('a', 498..500), lines('q', 1..2), lines('b', 46..50), lines('a', 500..502)];
        assert_eq!(kept(&[older, newer], 10 * LINE_LENGTH), wanted.concat());
    }

    #[test]
    fn a_torn_line_is_not_joined_to_the_next_files_first() {
        let torn = lines('a', 0..1) + "{}\n{\"tenant\":\"a\",";
        assert_eq!(kept(&[torn, lines('a', 1..2)], 1000), lines('a', 0..2));
    }

    proptest::proptest! {
        #[test]
        fn the_shares_fit_the_budget_and_none_is_less_than_an_equal_one(
            sizes in proptest::collection::vec(0..1000u64, 1..20),
            budget in 0..5000u64,
        ) {
            let share = largest_share(sizes.clone(), budget);
            assert!(sizes.iter().map(|size| share.min(*size)).sum::<u64>() <= budget);
            assert!(share >= budget / sizes.len() as u64);
        }
    }
}
