//! Starts a task, and runs it to its end.

use super::service::{Saved, Tasks, parse_description};
use super::state::{End, Task};
use crate::call::{self, AnswerRoute, Context, Finished, Job, LongCalls, Outcome, Start};
use crate::tenant::{Access, BytesPermit, Queueing};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::oneshot;
use toolbay_protocol::{Client, Error, Reply};

const PAUSE_AFTER_FAILED_SAVE: Duration = Duration::from_secs(1);

impl Tasks {
    /// The task begins before this returns, so that a request that is cancelled now cannot leave one that never runs.
    pub fn start(
        self: &Arc<Self>,
        job: Box<Job>,
        access: &Arc<Access>,
        client: &Arc<Client>,
        request_permit: Option<BytesPermit>,
    ) -> impl Future<Output = Result<Reply, Error>> + use<> {
        let task = Task::new(access.clone(), job.target_name().into(), job.timeout());
        let created = task.snapshot().description;
        let (tell, accepted) = oneshot::channel();
        let tasks = self.clone();
        let client = client.clone();
        self.work.spawn(async move {
            match tasks.admit(&task).await {
                Ok(permit) => {
                    let _ = tell.send(Ok(()));
                    let (result_permit, ()) = tokio::join!(tasks.run(job, &task, client), tasks.keep_saved(&task));
                    tasks.table.retain(&task.id, result_permit.unwrap_or(permit));
                }
                Err(error) => {
                    call::abandon(*job, &error);
                    let _ = tell.send(Err(error));
                }
            }
            drop(request_permit);
        });
        async move {
            accepted.await.map_err(|_| Error::panicked())??;
            Ok(Reply::TaskCreated(parse_description(&created)?))
        }
    }

    async fn admit(&self, task: &Arc<Task>) -> Result<BytesPermit, Error> {
        let permit = self.make_room(&task.access, 0)?;
        self.save(task).await?;
        self.table.add(task);
        Ok(permit)
    }

    /// Where there is none, tasks whose end has been read give up theirs. An unread result is never dropped early.
    fn make_room(&self, access: &Access, size: usize) -> Result<BytesPermit, Error> {
        loop {
            let code = match access.tenant.budgets.tasks.take(size) {
                Ok(permit) => return Ok(permit),
                Err(full) => full.code,
            };
            let only_of = if code == Error::OVER_QUOTA { Some(access.tenant.name()) } else { None };
            let forgotten = self.table.forget_read(only_of);
            if forgotten.is_empty() {
                return Err(Error::new(code, "too many tasks are running or unread (host.memory); try again later"));
            }
            if let Some(database) = self.app.store.shared.clone() {
                // If this fails, they go when they expire.
                tokio::spawn(async move { database.delete_tasks(&forgotten).await });
            }
        }
    }

    /// It gives the permit for the task's result, if that is kept.
    async fn run(&self, job: Box<Job>, task: &Arc<Task>, client: Arc<Client>) -> Option<BytesPermit> {
        let context = Context {
            access: task.access.clone(),
            client: client.clone(),
            audience: task.clone(),
            answer_route: AnswerRoute::Audience,
            long_calls: LongCalls::AreAwaited,
            queueing: Queueing::AcceptedTask,
            is_task: true,
            cancelled: task.cancelled.clone(),
        };
        let Finished { outcome, holdings } = call::run(&self.app, Start::Detached(job), &context).await;
        let reply = match outcome {
            Outcome::Replied(reply) => reply,
            Outcome::Refused(error) => Reply::Error(error),
            Outcome::Cancelled => return None,
            Outcome::Paused(_) | Outcome::Detached(_) => unreachable!("its context allows neither"),
        };
        let encode = move || End::of(reply.for_client(&client).into_complete_result());
        let end = if holdings.large_json.is_some() { task.access.tenant.workers.run(encode).await } else { encode() };
        match self.make_room(&task.access, end.size()) {
            Ok(permit) => {
                task.finish(end);
                Some(permit)
            }
            Err(_) => {
                let error = Error::new(Error::BUSY, "the task ran, and the host has no room to keep its result");
                task.finish(End::of(Err(error)));
                None
            }
        }
    }

    /// Keeps the database's copy current until the task has ended.
    async fn keep_saved(&self, task: &Task) {
        let mut updates = task.updates();
        loop {
            match self.save(task).await {
                Ok(Saved::ForGood) => return,
                Ok(Saved::ForNow) => updates.changed().await.expect("the task is still here"),
                Err(_) if self.app.stopping.is_cancelled() => return,
                Err(_) => tokio::time::sleep(PAUSE_AFTER_FAILED_SAVE).await,
            }
        }
    }
}
