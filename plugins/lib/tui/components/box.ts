import { type Component, dispatchMouse, type TuiMouseEvent, type TuiMouseEventResult } from "./component.ts";
import { Column, Container } from "./container.ts";
import { fitPadding, Padded, type Paint, padLines } from "./text.ts";

/** Components one below another, with padding and a background. */
export class Box extends Padded<{ inner: readonly string[] }> implements Component {
  children: Component[] = [];
  private bgFn: Paint | undefined;
  private readonly childColumn = new Column();

  constructor(paddingX = 1, paddingY = 1, bgFn?: Paint) {
    super(paddingX, paddingY);
    this.bgFn = bgFn;
  }

  // A Box is no Container to `instanceof`, which extensions use to tell the two apart.
  addChild(component: Component): void {
    this.children.push(component);
  }

  removeChild(component: Component): void {
    Container.prototype.removeChild.call(this, component);
  }

  clear(): void {
    this.children = [];
  }

  setBgFn(bgFn?: Paint): void {
    this.bgFn = bgFn;
    this.drawn = undefined;
  }

  override invalidate(): void {
    super.invalidate();
    Container.prototype.invalidate.call(this);
  }

  handleMouse(event: TuiMouseEvent): TuiMouseEventResult | undefined {
    return this.childColumn.dispatch(this.children, event, fitPadding(this.paddingX, event.width), this.paddingY);
  }

  render(width: number): readonly string[] {
    const padding = fitPadding(this.paddingX, width);
    const inner = this.childColumn.render(this.children, width - 2 * padding);
    if (this.drawn?.width !== width || this.drawn.inner !== inner) {
      const lines = inner.length > 0 ? padLines(inner, width, padding, this.paddingY, this.bgFn) : [];
      this.drawn = { width, inner, lines };
    }
    return this.drawn.lines;
  }
}

export type MouseRegionHandler = (event: TuiMouseEvent) => TuiMouseEventResult | undefined;

/** Handles the mouse events that a component leaves. */
export class MouseRegion implements Component {
  private readonly child: Component;
  private readonly onMouse: MouseRegionHandler;

  constructor(child: Component, onMouse: MouseRegionHandler) {
    this.child = child;
    this.onMouse = onMouse;
  }

  render(width: number): readonly string[] {
    return this.child.render(width);
  }

  handleMouse(event: TuiMouseEvent): TuiMouseEventResult | undefined {
    const { width, height } = event;
    return dispatchMouse({ component: this.child, x: 0, y: 0, width, height }, event) ?? this.onMouse(event);
  }

  invalidate(): void {
    this.child.invalidate?.();
  }
}
