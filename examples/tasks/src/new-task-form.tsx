import { type ReactElement, type SyntheticEvent, useState } from "react";

interface Props {
  /** Resolves to whether the task was added. */
  onAdd(title: string): Promise<boolean>;
}

export function NewTaskForm({ onAdd }: Props): ReactElement {
  const [title, setTitle] = useState("");

  async function submit(event: SyntheticEvent): Promise<void> {
    event.preventDefault();
    if (await onAdd(title)) setTitle("");
  }

  return (
    <form className="new-task" onSubmit={submit}>
      <input
        type="text"
        aria-label="New task"
        placeholder="What needs doing?"
        value={title}
        onChange={(event) => setTitle(event.target.value)}
      />
      <button type="submit" className="button">
        Add
      </button>
    </form>
  );
}
