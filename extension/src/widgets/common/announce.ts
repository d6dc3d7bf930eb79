// A notebook shows a view's picture until the view's model proves to be alive. Models say so here,
// because a widget manager asked for a model that it lacks logs an error.
import type { AnyModel } from "@anywidget/types";

export const MODEL_EVENT = "atlaslab:model";

export interface Announcement {
  id: string;
  manager: AnyModel["widget_manager"];
}

export function announce({ model }: { model: AnyModel }): void {
  const detail: Announcement = { id: model.get("_id"), manager: model.widget_manager };
  dispatchEvent(new CustomEvent(MODEL_EVENT, { detail }));
}
