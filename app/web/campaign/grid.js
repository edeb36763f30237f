// A grid for typing results, which moves and pastes as a spreadsheet does.
// Each edit is kept in the browser until the server has it on disk, so a lost connection loses none.
const MOVES = { ArrowUp: [-1, 0], ArrowDown: [1, 0], Enter: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const byKey = (cells) => Object.fromEntries(cells.map(([row, name, text]) => [JSON.stringify([row, name]), text]));

export default {
  template: `
    <div class="scrolls entering">
      <table @keydown="move" @paste="paste">
        <thead><tr>
          <th v-for="name in given" scope="col">{{ name }}</th>
          <th v-for="column in columns" scope="col" class="typed">{{ column.label }}</th>
        </tr></thead>
        <tbody><tr v-for="(row, r) in rows">
          <td v-for="text in row.given">{{ text }}</td>
          <td v-for="(column, c) in columns" class="typed" :class="column.kind">
            <select v-if="column.choices" v-bind="attributes(r, c)" @change="edit([[r, c, $event.target.value]])">
              <option v-for="[value, label] in column.choices" :value="value">{{ label }}</option>
            </select>
            <input v-else v-bind="attributes(r, c)" :placeholder="row.recorded[c]" autocomplete="off"
              @input="edit([[r, c, $event.target.value]])" @focus="$event.target.select()">
          </td>
        </tr></tbody>
      </table>
    </div>`,
  props: { given: Array, columns: Array, rows: Array, saved: Array, store: String },
  emits: ["typed", "misfit"],
  // The cells' texts are set by hand, since drawing a whole plate anew at each key would be slow.
  created() {
    this.unsent = this.kept();
    this.$watch("saved", (cells) => (this.onDisk = byKey(cells)), { immediate: true });
  },
  mounted() {
    this.show();
    this.sendAll = () => this.send(this.unsent);
    this.sendAll();
    this.$nextTick(() => window.socket.on("connect", this.sendAll));
  },
  updated() {
    this.show();
  },
  unmounted() {
    window.socket.off("connect", this.sendAll);
  },
  methods: {
    key(r, c) {
      return JSON.stringify([this.rows[r].key, this.columns[c].name]);
    },
    attributes(r, c) {
      const label = `${this.columns[c].name}, ${this.rows[r].label}`;
      return { "aria-label": label, "data-r": r, "data-c": c };
    },
    show() {
      for (const cell of this.$el.querySelectorAll("[data-r]")) {
        const key = this.key(cell.dataset.r, cell.dataset.c);
        const text = this.unsent[key] ?? this.onDisk[key] ?? "";
        if (cell.value !== text) cell.value = text;
      }
    },
    kept() {
      return JSON.parse(localStorage.getItem(this.store) ?? "{}");
    },
    send(edits) {
      const cells = Object.entries(edits).map(([key, text]) => [...JSON.parse(key), text]);
      if (cells.length) this.$emit("typed", { cells });
    },
    edit(cells) {
      const edits = Object.fromEntries(cells.map(([r, c, text]) => [this.key(r, c), text]));
      Object.assign(this.unsent, edits);
      localStorage.setItem(this.store, JSON.stringify({ ...this.kept(), ...edits }));
      this.send(edits);
    },
    // The server calls this once the cells are on disk.
    settle(cells) {
      const kept = this.kept();
      for (const [key, text] of Object.entries(byKey(cells))) {
        this.onDisk[key] = text;
        for (const edits of [kept, this.unsent]) if (edits[key] === text) delete edits[key];
      }
      localStorage.setItem(this.store, JSON.stringify(kept));
    },
    move(event) {
      const cell = event.target;
      const [down, right] = MOVES[event.key] ?? [];
      if (down === undefined || event.isComposing || (cell.tagName === "SELECT" && down)) return;
      const insideText = right < 0 ? cell.selectionStart > 0 : right > 0 && cell.selectionEnd < cell.value.length;
      if (insideText) return;
      event.preventDefault();
      this.$el.querySelector(`[data-r="${+cell.dataset.r + down}"][data-c="${+cell.dataset.c + right}"]`)?.focus();
    },
    paste(event) {
      const text = event.clipboardData.getData("text").replace(/(\r?\n)+$/, "");
      if (!/[\t\n]/.test(text) || !event.target.dataset.r) return;
      event.preventDefault();
      const [top, left] = [+event.target.dataset.r, +event.target.dataset.c];
      const lines = text.split(/\r?\n/).map((line) => line.split("\t"));
      const cells = lines.flatMap((line, r) => line.map((cell, c) => [top + r, left + c, cell.trim()]));
      // Cells that do not fit were copied from other rows or columns, and would land on the wrong runs.
      const fits = ([r, c, cell]) => {
        const column = this.columns[c];
        return this.rows[r] && column && (!column.choices || column.choices.some(([value]) => value === cell));
      };
      if (!cells.every(fits)) return this.$emit("misfit", [lines.length, lines[0].length]);
      this.edit(cells);
      this.show();
    },
  },
};
