from fastapi import APIRouter

from app.participants.recruiters import entry_path
from app.web.pages import templates

router = APIRouter()
templates.filters.update(entry_path=entry_path)
