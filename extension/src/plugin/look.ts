import { LabIcon } from "@jupyterlab/ui-components";

import theme from "../widgets/common/theme.css";
import { html } from "../widgets/common/dom";
import svgstr from "./icon.svg";
import style from "./style.css";

export const icon = new LabIcon({ name: "atlaslab:icon", svgstr });

document.head.append(html("style", {}, theme, style));
