//! Calls that outlive their requests. A task runs where it began, and a database shows it to every replica.

use super::caller::Audience;
use super::ledger::RETENTION;
use super::replica::{Event, unavailable};
use super::round::{Job, Step};
use super::task::{End, Task};
use super::{Access, Room, Server};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;
use toolbay_protocol::{Error, Object, Reply};

#[derive(Serialize, Deserialize)]
pub(super) enum Steer {
    Answer(Object),
    Cancel,
}

fn no_such_task() -> Error {
    Error::invalid_params("there is no such task, or it has expired")
}

impl Server {
    /// The task, and whether it has ended, as the database has it. Every replica then gives the same answer.
    async fn stored_task(&self, access: &Access, id: &str) -> Result<(Value, bool), Error> {
        // PostgreSQL's text cannot hold everything that a client's can.
        let database = self.catalog.database.as_ref().filter(|_| !id.contains('\0')).ok_or_else(no_such_task)?;
        let _turn = access.tenant.share().query_turn().await.map_err(unavailable)?;
        let stored = database.task(id, &access.principal).await.map_err(unavailable)?.ok_or_else(no_such_task)?;
        let mut task = serde_json::from_str(&stored.description).map_err(|error| unavailable(error.into()))?;
        if stored.is_lost {
            Task::mark_lost(&mut task);
        }
        Ok((task, stored.has_ended))
    }

    pub(super) async fn describe_task(&self, access: &Access, id: &str) -> Result<Value, Error> {
        let here = |error| {
            let (_, has_ended, task) = self.tasks.find(&access.principal, id).ok_or(error)?.snapshot();
            Ok((task, has_ended))
        };
        let (task, has_ended) = self.stored_task(access, id).await.or_else(here)?;
        if has_ended {
            self.tasks.mark_read(id);
        }
        Ok(task)
    }

    /// Where there is none, tasks whose end has been read give up theirs. An unread result is never dropped early.
    fn room_for_task(&self, access: &Access, size: usize) -> Result<Room, Error> {
        loop {
            let code = match access.tenant.intakes.tasks.take(size) {
                Err(full) => full.code,
                room => return room,
            };
            let forgotten = self.tasks.forget_read((code == Error::OVER_QUOTA).then_some(&*access.principal.tenant));
            if forgotten.is_empty() {
                return Err(Error::new(code, "too many tasks are running or unread (host.memory); try again later"));
            }
            if let Some(database) = self.catalog.database.clone() {
                // If this fails, they go when they expire.
                tokio::spawn(async move { database.delete_tasks(&forgotten).await });
            }
        }
    }

    pub(super) async fn steer_task(&self, access: &Access, id: String, steer: Steer) -> Result<Reply, Error> {
        match self.tasks.find(&access.principal, &id) {
            Some(task) => self.steer_here(&task, steer).await?,
            None if self.stored_task(access, &id).await?.1 => {}
            None => self.steer_elsewhere(access, id, steer).await?,
        }
        Ok(Reply::Empty)
    }

    pub(super) async fn steer_here(&self, task: &Task, steer: Steer) -> Result<(), Error> {
        match steer {
            Steer::Answer(answers) => task.update(answers)?,
            Steer::Cancel => task.cancel(),
        }
        // So that the client's next look sees it. If this fails, `mirror` tries again.
        let _ = self.save(task).await;
        Ok(())
    }

    /// Whether what it saved was the task's end.
    async fn save(&self, task: &Task) -> Result<bool, Error> {
        let Some(database) = &self.catalog.database else { return Ok(true) };
        let Access { principal, tenant, .. } = &*task.access;
        let _turn = tenant.share().queries.acquire().await;
        let (version, has_ended, description) = task.snapshot();
        let (description, kept_for) = (description.to_string(), has_ended.then_some(RETENTION));
        if !database.save_task(&task.id, principal, version, &description, kept_for).await.map_err(unavailable)? {
            task.cancel();
        }
        tenant.task_changed(&task.id);
        self.relay.offer(Event::Task { tenant: principal.tenant.to_string(), id: task.id.clone() });
        Ok(has_ended)
    }

    /// Keeps the database's copy current until the task has ended.
    async fn mirror(&self, task: &Task) {
        let mut updates = task.updates();
        loop {
            match self.save(task).await {
                Ok(true) => return,
                Ok(false) => _ = updates.changed().await,
                Err(_) if self.stopping.is_cancelled() => return,
                Err(_) => tokio::time::sleep(Duration::from_secs(1)).await,
            }
        }
    }

    pub(super) async fn start_task(self: &Arc<Self>, job: Job, room: Arc<Room>) -> Result<Reply, Error> {
        let place = self.room_for_task(&job.origin.access, 0)?;
        let task = Task::new(job.origin.access.clone(), job.origin.plugin.settings.task_timeout);
        let (this, created, running) = (self.clone(), task.describe(), self.work.token());
        let (tell, saved) = tokio::sync::oneshot::channel();
        // Spawned first, so that a request that is cancelled now cannot leave a task that never runs.
        tokio::spawn(async move {
            let first = this.save(&task).await;
            if first.is_err() {
                return drop(tell.send(first));
            }
            this.tasks.add(&task);
            job.origin.record.as_ref().inspect(|record| record.became_task());
            let _ = tell.send(first);
            let (result_room, ()) = tokio::join!(this.run_to_end(job, &task), this.mirror(&task));
            this.tasks.keep(&task.id, result_room.unwrap_or(place));
            drop((running, room));
        });
        saved.await.map_err(|error| Error::internal(error.to_string()))??;
        Ok(Reply::TaskCreated(created))
    }

    /// Gives the room that the task's result takes.
    async fn run_to_end(&self, job: Job, task: &Arc<Task>) -> Option<Room> {
        let record = job.origin.record.clone();
        let work = task.access.unless_revoked(self.within_grace(self.run_task(job, task)));
        let reply = task.cancelled.run_until_cancelled(work).await?;
        record.inspect(|record| record.ended(&reply));
        let (size, end) = match reply.and_then(Reply::into_task_outcome).map(|result| result.to_string()) {
            Ok(result) => (result.len(), End::Completed(result)),
            Err(error) => (json!(error).to_string().len(), End::Failed(error)),
        };
        let room = self.room_for_task(&task.access, size).ok();
        task.finish(match room {
            Some(_) => end,
            None => End::Failed(Error::new(Error::BUSY, "the task ran, and the host has no room to keep its result")),
        });
        room
    }

    async fn run_task(&self, mut job: Job, task: &Arc<Task>) -> Result<Reply, Error> {
        let mut used = HashSet::new();
        loop {
            let step = job.run(Audience::Task(task.clone())).await?.0;
            let questions = match step {
                Step::Done(reply) => return Ok(reply),
                Step::Ask(questions) => questions,
                Step::BecomeTask(_) => unreachable!("a job that is in a task does not ask for one"),
            };
            // A key may stand for only one question in a task's whole life.
            let questions = questions.into_iter().map(|(key, question)| {
                let mut unique = key.clone();
                while !used.insert(unique.clone()) {
                    unique.push('+');
                }
                (unique, (key, question))
            });
            let answers = self.await_answers(&job, task.ask(questions.collect())).await.map_err(Error::internal)?;
            job.take_answers(answers)?;
        }
    }
}
