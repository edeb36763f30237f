"""A design as it is handed over."""

from pydantic import Field

from labtrio.domain.designs.properties import Properties
from labtrio.formats.table import Table
from labtrio.schema.roles import ModelName


class Output(Properties):
    table: Table = Field(description="In run order: run, the factors, then any blocks and units.")
    strategy: str = Field(description="What was built, which is never 'auto'.")
    why: str
    model: ModelName
    notes: list[str]
