//! The open sign-in links, where every replica finds them.

use super::connection::Postgres;
use anyhow::Context;
use std::time::Duration;

impl Postgres {
    /// Gives the id of the link for this purpose, which is `new_id` unless there is an open one.
    pub async fn open_link(&self, new_id: &str, purpose: &str, life: Duration) -> anyhow::Result<String> {
        let insert = "INSERT INTO toolbay.sign_in_links AS old VALUES ($1, $2, now() + make_interval(secs => $3)) \
            ON CONFLICT (purpose) DO UPDATE SET \
                id = CASE WHEN old.expires > now() THEN old.id ELSE excluded.id END, \
                expires = greatest(old.expires, excluded.expires) \
            RETURNING id";
        let row = self.rows(insert, &[&new_id, &purpose, &life.as_secs_f64()]).await?.pop();
        Ok(row.context("the database did not keep the link")?.get(0))
    }

    pub async fn purpose_of_link(&self, id: &str) -> anyhow::Result<Option<String>> {
        let select = "SELECT purpose FROM toolbay.sign_in_links WHERE id = $1 AND expires > now()";
        Ok(self.rows(select, &[&id]).await?.pop().map(|row| row.get(0)))
    }

    pub async fn delete_link(&self, id: &str) -> anyhow::Result<()> {
        self.rows("DELETE FROM toolbay.sign_in_links WHERE id = $1", &[&id]).await.map(drop)
    }
}
