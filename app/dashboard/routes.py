from fastapi import APIRouter, Request, Response

from app.web.pages import render

router = APIRouter()


@router.get("/")
def home(request: Request) -> Response:
    return render(request, "base.html")
