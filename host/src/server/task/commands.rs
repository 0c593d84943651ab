//! Carries `tasks/update` and `tasks/cancel` to the replica that runs the task.

use super::service::Tasks;
use super::state::Task;
use crate::call::check_size_of_answers;
use crate::config::Principal;
use crate::random::random_id;
use crate::store::{Event, TaskCommand};
use crate::tenant::Access;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::oneshot;
use toolbay_protocol::{Error, json};

const COMMAND_TIMEOUT: Duration = Duration::from_secs(5);

impl Tasks {
    pub async fn update_or_cancel(&self, access: &Access, id: String, command: TaskCommand) -> Result<(), Error> {
        if let Some(task) = self.find_here(access, &id) {
            return self.obey(&task, command).await;
        }
        if let TaskCommand::Answer(answers) = &command {
            // The task's replica would refuse them, so they are not carried there.
            check_size_of_answers(answers.values().map(|answer| json::write(answer).len()).sum())?;
        }
        let (stored, _) = self.stored(access, &id).await?;
        if stored.has_ended {
            return Ok(());
        }
        self.send_command(access, id, command).await
    }

    async fn obey(&self, task: &Task, command: TaskCommand) -> Result<(), Error> {
        match command {
            TaskCommand::Answer(answers) => task.take_answers(answers)?,
            TaskCommand::Cancel => task.cancel(),
        }
        // This is so that the client's next look sees it. If it fails, the running task tries again.
        let _ = self.save(task).await;
        Ok(())
    }

    async fn send_command(&self, access: &Access, task: String, command: TaskCommand) -> Result<(), Error> {
        let request = random_id();
        let (tell, done) = oneshot::channel();
        {
            let mut awaited = self.awaited_commands.lock();
            awaited.retain(|_, waiter| !waiter.is_closed());
            awaited.insert(request.clone(), tell);
        }
        let event = Event::TaskCommand { request, owner: access.principal.clone(), task, command };
        self.app.store.publish(&access.tenant, event).await?;
        match tokio::time::timeout(COMMAND_TIMEOUT, done).await {
            Ok(Ok(outcome)) => outcome,
            _ => Err(Error::new(Error::BUSY, "the replica that runs this task does not answer; try again later")),
        }
    }

    /// Obeys another replica's command, if the task runs here. That replica has checked the token's scopes.
    pub fn hear_command(self: &Arc<Self>, request: String, owner: &Principal, id: &str, command: TaskCommand) {
        let Some(task) = self.table.find(owner, id) else { return };
        let tasks = self.clone();
        tokio::spawn(async move {
            let outcome = tasks.obey(&task, command).await;
            // If this fails, the other replica tells its client to try again.
            let _ = tasks.app.store.publish(&task.access.tenant, Event::TaskCommandDone { request, outcome }).await;
        });
    }

    pub fn hear_command_done(&self, request: &str, outcome: Result<(), Error>) {
        if let Some(waiter) = self.awaited_commands.lock().remove(request) {
            let _ = waiter.send(outcome);
        }
    }
}
